// Adding, renaming, merging and removing classes.

import { dialog, h, redraw } from "./dom.js";
import { act, page } from "./server.js";
import { count } from "./words.js";

const OTHER = "none of these";

export function classEditor() {
  const lines = new Map(); // by id. They are kept, so that a reply never disturbs typing.
  const list = h("ul.classes");
  const kinds = h("div.kinds");
  const removed = h("ul.removed");
  const name = h("input", {
    "aria-label": "New class", placeholder: "Name, such as billing", dir: "auto", required: true, onpaste: paste,
  });
  const description = h("input", {
    "aria-label": "Description of the new class", placeholder: "What belongs in it (optional)", dir: "auto",
  });

  async function add(event) {
    event.preventDefault();
    const added = { name: name.value, description: description.value };
    event.target.reset();
    name.focus();
    if (!(await act("classes/add", added)) && !name.value) {
      [name.value, description.value] = [added.name, added.description];
    }
  }

  return {
    element: h("section.card", {},
      h("div.spread", {}, h("h2", {}, "What are the classes?"), h("p.faint", {}, "You can paste a list, and change them at any time.")),
      list, h("form.class", { onsubmit: add }, name, description, h("button", {}, "Add")), kinds, removed),
    update(state) {
      const { used } = state.classes;
      for (const c of used) {
        if (!lines.has(c.id)) lines.set(c.id, classLine(name));
        lines.get(c.id).update(c, state);
      }
      const wanted = used.map((c) => lines.get(c.id).element);
      for (const element of [...list.children]) if (!wanted.includes(element)) element.remove();
      wanted.forEach((element, i) => list.children[i] === element || list.insertBefore(element, list.children[i] ?? null));
      redraw(kinds, [state.several, used.find((c) => c.other)?.name, page.refusal], () => kindBoxes(state));
      redraw(removed, state.classes.removed, () => state.classes.removed.map(removedLine));
    },
  };
}

function paste(event) {
  const text = event.clipboardData.getData("text").trim();
  if (!text.includes("\n")) return;
  event.preventDefault();
  act("classes/paste", { name: text });
}

/** `afterwards` gets the focus when the line is removed. */
function classLine(afterwards) {
  let current;
  async function save() {
    const edit = { to: name.value, description: description.value };
    if (!(await act("classes/change", () => ({ name: current.name, ...edit })))) name.value = current.name;
  }
  // Names are looked up when the request is sent, as a rename may still be on its way.
  const nameOf = (id) => page.state.classes.used.find((c) => `${c.id}` === id)?.name;
  const edit = (action, id) => act(`classes/${action}`, () => ({ name: current.name, to: nameOf(id) }));
  const remove = (action, id) => edit(action, id).then(() => afterwards.focus());
  const name = h("input", { dir: "auto", onchange: save });
  const description = h("input", { dir: "auto", placeholder: "No description", onchange: save });
  const buttons = h("span.actions");

  function merge() {
    const others = page.state.classes.used.filter((c) => c.id !== current.id);
    const into = h("select", { "aria-label": "Merge into" }, others.map((c) => h("option", { value: c.id }, c.name)));
    const box = dialog(["Merge ", h("bdi", {}, current.name), " into"], into,
      h("p.faint", {}, `Its ${count(current.count, "label")} will count for that class. You can undo this.`),
      h("div.actions", {}, h("button.primary", { onclick: () => (box.close(), remove("merge", into.value)) }, "Merge")));
    into.focus();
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
      redraw(buttons, [c.name, ordered, canMerge], () => [
        ordered && button("Up", () => edit("raise")),
        canMerge && button("Merge", merge),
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
      onchange: () => other ? act("classes/remove", { name: other.name }) : act("classes/add", { name: OTHER, on: true }),
    }),
    box("A row may have several labels", { checked: several, onchange: () => act("classes/several", { on: !several }) }),
  ];
}

const removedLine = ({ name, merged_into: into }) => h("li.faint", {},
  h("bdi", {}, name), into == null ? " is removed, and its labels are set aside. " : [" is merged into ", h("bdi", {}, into), ". "],
  h("button.quiet", { "aria-label": `Bring back ${name}`, onclick: () => act("classes/restore", { name }) }, "Bring back"));
