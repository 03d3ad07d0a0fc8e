// Proposed classes, to edit before they are added: the sheet's, the parts of one class, or new topics.

import { h, options, redraw } from "./dom.js";
import { act, page } from "./server.js";
import { count, percent } from "./words.js";

const SIZES = [2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30];

/** `afterwards` gets the focus when the panel closes. */
export function proposalPanel(afterwards) {
  let shown = {}, lines = [];
  const title = h("h2", { tabindex: -1 });
  const status = h("p.faint", { role: "status" });
  const list = h("ul.proposals");
  const controls = h("div.stack");
  const element = h("section.proposed", { hidden: true, "aria-label": "Proposed classes" },
    h("div.spread", {}, title, h("button.quiet", { onclick: () => close("proposals/dismiss") }, "Cancel")), status, list, controls);

  async function close(path, body) {
    const isDone = await act(path, body);
    if (isDone) afterwards.focus();
    return isDone;
  }

  function accept() {
    const nest = Boolean(element.querySelector("[data-id=nest]")?.checked);
    return close("proposals/accept", { split: shown.split, nest, classes: lines.map((line) => line.value()).filter(Boolean) });
  }

  function addLine(proposal) {
    lines.push(proposalLine(proposal));
    list.append(lines.at(-1).element);
    return lines.at(-1);
  }

  function drawControls({ split, size, since }, classes) {
    const again = ({ target }) => act("proposals", { split, size: Number(target.value) || null });
    const { labels, parent } = classes.find((c) => c.name === split) ?? {};
    return [
      split != null && [
        h("label.faint", {}, h("input", { type: "checkbox", checked: true, "data-id": "nest" }),
          h("span", {}, "Nest the parts under ", h("bdi", {}, parent ?? split))),
        labels > 0 && h("p.faint", {}, `Its ${count(labels, "label is", "labels are")} set aside, and you are asked which part each of those rows has. “Bring back” undoes this.`),
      ],
      h("div.actions", {},
        !since && h("label.faint", {}, "How many", h("select", { "data-id": "size", onchange: again },
          options([["", "As suits the rows"], ...SIZES.map((n) => [n, `${n}`])], size ?? ""))),
        split != null && h("button", { "data-id": "more", onclick: () => addLine().focus() }, "Add a part"),
        h("button.primary", { "data-id": "accept", onclick: accept }, split == null ? "Add the ticked classes" : "Split the class")),
    ];
  }

  return {
    element,
    focus() {
      title.focus();
      element.scrollIntoView({ block: "nearest" });
    },
    /** Before the start, ticked classes count as typed. Says whether that went well. */
    flush: async () => page.state.started || !lines.some((line) => line.value()) || element.hidden || accept(),
    update({ proposals: now, classes }) {
      element.hidden = !now;
      if (!now) return void (shown = {});
      if (now.turn !== shown.turn || Boolean(now.found) !== Boolean(shown.found)) {
        // What a person typed while waiting stays.
        lines = now.split === shown.split ? lines.filter((line) => line.isOwn && line.value()) : [];
        for (const child of [...list.children]) if (!lines.some((line) => line.element === child)) child.remove();
        now.found?.forEach(addLine);
        if (now.found && element.contains(document.activeElement)) element.scrollIntoView({ block: "start" });
        while (now.split != null && lines.length < 2) addLine();
      }
      if (now.split !== shown.split || now.since !== shown.since) redraw(controls, null, () => null);
      shown = now;
      redraw(title, [now.split, now.since], () => (now.since ? ["New since ", h("bdi", {}, now.since)] : now.split == null ? "Proposed classes" : ["Split ", h("bdi", {}, now.split)]));
      redraw(controls, [now.split, classes.used.find((c) => c.name === now.split)?.labels], () => drawControls(now, classes.used));
      status.textContent = sentence(now, page.state);
    },
  };
}

function sentence({ split, since, found, problem }, { classes }) {
  const own = split == null ? "" : " You can also name the parts yourself.";
  if (problem) return `${problem}${own}`;
  if (!found) return `Grouping the rows, which can take a few minutes.${own}`;
  if (!found.length) return "Your classes already cover every group of rows.";
  const what = since ? "Groups of rows that are unlike every class, and unlike that sheet."
    : split != null ? "Groups among its rows so far." : classes.used.length ? "Groups of rows that your classes miss." : "Groups of similar rows.";
  return `${what} A model named them, so read the quotes, and edit or untick each.`;
}

/** With no proposal, it is a blank line for a person's own class. */
function proposalLine(proposal) {
  const label = proposal?.name ?? "a new part";
  const keep = h("input", { type: "checkbox", checked: true, "aria-label": `Keep ${label}` });
  const name = h("input", { dir: "auto", value: proposal?.name, placeholder: "Name", "aria-label": `Name for ${label}` });
  const description = h("input", {
    dir: "auto", value: proposal?.description, placeholder: "What belongs in it (optional)", "aria-label": `Description for ${label}`,
  });
  return {
    isOwn: !proposal,
    element: h("li", {}, keep, name, description, proposal && h("div.faint", {},
      h("p", {}, h("strong", {}, `${percent(proposal.share)} of rows`), " · ", h("bdi", {}, proposal.key_words.join(", "))),
      proposal.quotes.map((quote) => h("p.quote", { dir: "auto", title: quote }, quote)))),
    focus: () => name.focus(),
    value: () => keep.checked && name.value.trim() && [name.value, description.value],
  };
}
