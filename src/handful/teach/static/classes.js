// Adding, renaming, nesting, splitting, merging and removing classes.

import { dialog, h, link, listed, options, redraw } from "./dom.js";
import { proposalPanel } from "./proposals.js";
import { act, page } from "./server.js";
import { count } from "./words.js";

const OTHER = "none of these";

const folded = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();
const addOther = () => act("classes/add", { name: OTHER, on: true });

export function classEditor() {
  const lines = new Map(); // by id. They are kept, so that a reply never disturbs typing.
  const list = h("ul.classes");
  const kinds = h("div.kinds");
  const removed = h("ul.removed");
  const name = h("input", {
    "aria-label": "New class", placeholder: "Name, such as billing", dir: "auto", required: true,
    onpaste: paste,
  });
  const description = h("input", {
    "aria-label": "Description of the new class", placeholder: "What belongs in it (optional)", dir: "auto",
  });

  const proposals = proposalPanel(name);
  const propose = async (body) => (await act("proposals", body)) && proposals.focus();
  const find = h("button", { onclick: () => propose({}) });
  const help = h("div.actions", {}, find, h("p.faint"));

  /** Add what has been typed, and say whether that went well. With no description, it may be a list. */
  async function flush() {
    const typed = { name: name.value, description: description.value };
    if (!typed.name.trim()) return true;
    name.value = description.value = "";
    const isAdded = await act(typed.description.trim() ? "classes/add" : "classes/list", typed);
    if (!isAdded && !name.value) [name.value, description.value] = [typed.name, typed.description];
    return isAdded;
  }

  function add(event) {
    event.preventDefault();
    name.focus();
    flush();
  }

  return {
    flush,
    acceptProposals: proposals.flush,
    element: h("section.card", {},
      h("div.spread", {}, h("h2", {}, "What are the classes?"), h("p.faint", {}, "You can paste a list, and change them at any time.")),
      list, h("form.class", { onsubmit: add }, name, description, h("button", {}, "Add")), help, proposals.element, kinds, removed),
    update(state) {
      const { used } = state.classes;
      for (const c of used) {
        if (!lines.has(c.id)) lines.set(c.id, classLine(name, propose));
        lines.get(c.id).update(c, state);
      }
      const wanted = used.map((c) => lines.get(c.id).element);
      for (const element of [...list.children]) if (!wanted.includes(element)) element.remove();
      wanted.forEach((element, i) => list.children[i] === element || list.insertBefore(element, list.children[i] ?? null));
      help.hidden = Boolean(state.proposals);
      [find.textContent, help.lastChild.textContent] = used.some((c) => !c.other)
        ? ["Find missing classes", ""] : ["Find the classes", "No list yet? Have them proposed from the rows."];
      proposals.update(state);
      redraw(kinds, [state.several, used.find((c) => c.other)?.name, page.refusal], () => kindBoxes(state));
      const { removed: gone, set_aside: aside } = state.classes;
      redraw(removed, [gone, aside], () => [gone.map(removedLine), asideLines(aside)]);
    },
  };
}

function paste(event) {
  const text = event.clipboardData.getData("text").trim();
  if (!/[\n\t]/.test(text)) return; // the box can hold it
  event.preventDefault();
  addList(text);
}

/** A list that is refused is left to edit. */
async function addList(text) {
  if (await act("classes/list", { name: text })) return;
  const list = h("textarea", { "aria-label": "The list of classes", rows: 10, dir: "auto" }, text);
  const box = dialog("Mend the list", h("p.doubt", {}, page.refusal), list,
    h("div.actions", {}, h("button.primary", { onclick: () => (box.close(), addList(list.value)) }, "Add these classes")));
  list.focus();
}

/** `afterwards` gets the focus when the line is removed. */
function classLine(afterwards, propose) {
  let current;
  async function save() {
    const edit = { to: name.value, description: description.value };
    const alike = page.state.classes.used.find((c) => c.id !== current.id && folded(c.name) === folded(edit.to));
    if (alike) {
      name.value = current.name;
      return merge(alike.id);
    }
    if (!(await act("classes/change", () => ({ name: current.name, ...edit })))) name.value = current.name;
  }
  // Names are looked up when the request is sent, as a rename may still be on its way.
  const nameOf = (id) => page.state.classes.used.find((c) => `${c.id}` === id)?.name;
  const edit = (action, id) => act(`classes/${action}`, () => ({ name: current.name, to: nameOf(id) }));
  const remove = (action, id) => edit(action, id).then(() => afterwards.focus());
  const name = h("input", { dir: "auto", onchange: save });
  const description = h("input", { dir: "auto", placeholder: "No description", onchange: save });
  const buttons = h("span.actions");

  function merge(wanted) {
    const others = page.state.classes.used.filter((c) => c.id !== current.id);
    const into = h("select", { "aria-label": "Merge into" }, options(others.map((c) => [c.id, c.name]), wanted));
    const box = dialog(["Merge ", h("bdi", {}, current.name), " into"], into,
      h("p.faint", {}, `Its ${count(current.labels, "label")}, taught or checked, will count for that class. “Bring back” undoes this.`),
      h("div.actions", {}, h("button.primary", { onclick: () => (box.close(), remove("merge", into.value)) }, "Merge")));
    into.focus();
  }

  function nest() {
    const parents = new Set(page.state.classes.used.filter((c) => c.child).map((c) => c.parent));
    const parent = h("input", {
      "aria-label": "Parent", list: "parents", dir: "auto", value: current.child && current.parent, placeholder: "A parent, old or new",
    });
    function save(event) {
      event.preventDefault();
      box.close();
      act("classes/nest", () => ({ name: current.name, to: parent.value }));
    }
    const box = dialog(["Nest ", h("bdi", {}, current.child ?? current.name), " under"],
      h("form.actions", { onsubmit: save }, parent, h("button.primary", {}, "Nest")),
      h("datalist", { id: "parents" }, options([...parents].map((text) => [text, text]))),
      h("p.faint", {}, "It keeps its labels. The labelled sheet and the report then give both levels. Leave the box empty for no parent."));
    parent.select();
  }

  return {
    element: h("li.class", {}, name, description, buttons),
    update(c, { ordered, started, classes }) {
      if (c.name !== current?.name) name.value = c.name;
      if (c.description !== current?.description) description.value = c.description;
      current = c;
      name.ariaLabel = `Name of ${c.name}`;
      description.ariaLabel = `Description of ${c.name}`;
      const button = (text, onclick) => h("button.quiet", { "aria-label": `${text} ${c.name}`, "data-id": text, onclick }, text);
      const canMerge = started && classes.used.length > 1;
      redraw(buttons, [c.name, ordered, started, canMerge], () => [
        ordered && button("Up", () => edit("raise")),
        !c.other && button("Nest", nest),
        started && !c.other && button("Split", () => propose(() => ({ split: current.name, size: 2 }))),
        canMerge && button("Merge", () => merge()),
        button("Remove", () => remove("remove")),
      ]);
    },
  };
}

function kindBoxes({ several, classes }) {
  const other = classes.used.find((c) => c.other);
  const box = (text, attributes) => h("label", {}, h("input", { type: "checkbox", "data-id": text, ...attributes }), text);
  return [
    box("A row may fit none of these", {
      checked: Boolean(other) || several, disabled: several,
      onchange: () => other ? act("classes/remove", { name: other.name }) : addOther(),
    }),
    box("A row may have several labels", { checked: several, onchange: () => act("classes/several", { on: !several }) }),
  ];
}

const setAside = (rows, what = "label") => link("rows?among=set_aside", `${count(rows, `${what} is`, `${what}s are`)} set aside`);
const bringBack = (label, onclick) => h("button.quiet", { "aria-label": `Bring back ${label}`, onclick }, "Bring back");

const removedLine = ({ name, merged_into: into, split_into: parts, set_aside: rows }) => h("li.faint", {},
  h("bdi", {}, name), parts.length ? [" is split into ", listed(parts)] : into == null ? " is removed" : [" is merged into ", h("bdi", {}, into)],
  rows > 0 && [", and ", setAside(rows)], ". ",
  bringBack(name, () => act("classes/restore", { name })));

const asideLines = ({ several, none }) => [
  several > 0 && h("li.faint", {}, setAside(several, "answer"), " for having several labels. ",
    bringBack("several labels", () => act("classes/several", { on: true }))),
  none > 0 && h("li.faint", {}, setAside(none, "answer"), " for having no label. ", bringBack(OTHER, addOther)),
];
