// Rows: browsing, searching and correcting.

import { dialog, empty, h, listed, redraw, texts } from "./dom.js";
import { picker } from "./picker.js";
import { act, get, page, report } from "./server.js";
import { opening } from "./teach.js";
import { count, number, percent, place } from "./words.js";

const AMONG = { all: "All rows", labelled: "Your labels", doubted: "Doubted by the model", skipped: "Skipped" };
const ORDERS = { unsure: "Least sure first", sure: "Most sure first", sheet: "As in the sheet" };
const NONE_FOUND = {
  all: "The sheet has no rows with text.",
  labelled: "Rows that you label will be listed here.",
  doubted: "The model agrees with every label that it can test.",
  skipped: "Rows that you skip will be listed here.",
};

export function rowsView() {
  let found = null, asked = 0, typing, cause;
  const options = (entries) => entries.map(([value, text]) => h("option", { value }, text));
  const select = (label, entries) => h("select", { "aria-label": label, onchange: () => load(0) }, options(entries));
  const words = h("input", {
    type: "search", "aria-label": "Search the rows", placeholder: "Search the rows", dir: "auto",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(load, 200, 0);
    },
  });
  const among = select("Which rows", Object.entries(AMONG));
  const name = select("Class", []);
  const order = select("Order", Object.entries(ORDERS));
  const list = h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Rows" });
  const footer = h("div.actions.spread");
  among.value = new URLSearchParams(location.hash.split("?")[1]).get("among") ?? "all";

  async function load(number) {
    const query = { words: words.value, name: name.value, among: among.value, order: order.value, page: number };
    const turn = ++asked;
    order.disabled = among.value !== "all";
    list.ariaBusy = true;
    const reply = await get(`rows?${new URLSearchParams(query)}`).catch(report);
    if (turn !== asked) return;
    found = reply ?? found;
    list.ariaBusy = false;
    list.scrollTop = 0;
    draw();
  }

  function draw() {
    const { state } = page;
    if (!found) return redraw(list, state.problem, () => opening(state));
    redraw(list, [found, found.count || [words.value, name.value, among.value]], () => found.rows.length
      ? h("table.rows", {},
          h("thead", {}, h("tr", {}, ["Row", "Text", "Label", "From"].map((text) => h("th", { scope: "col" }, text)))),
          h("tbody", {}, found.rows.map(line)))
      : empty("No rows here", h("p", {}, words.value || name.value
          ? "Try other words, or any class." : NONE_FOUND[among.value])));
    const first = found.page * found.page_rows, last = first + found.rows.length;
    const turn = (text, by, isPossible) =>
      h("button", { "data-id": text, disabled: !isPossible, onclick: () => load(found.page + by) }, text);
    redraw(footer, [first, last, found.count], () => [
      h("p.faint", { role: "status" }, found.count ? `${number(first + 1)}–${number(last)} of ${count(found.count, "row")}` : "0 rows"),
      h("div.actions", {}, turn("Refresh", 0, true), turn("Previous", -1, first > 0), turn("Next", 1, last < found.count)),
    ]);
  }

  function line(row, i) {
    const own = row.label?.names, names = own ?? row.guess?.names;
    return h("tr", {},
      h("td.faint", {}, row.number == null ? "–" : number(row.number)),
      h("td", {}, h("div.clamped", {}, texts(row))),
      h("td", {}, h("button.chip", { "data-id": `${i}`, "data-own": Boolean(own), onclick: () => correct(row) },
        names ? labels(names) : "Add a label")),
      h("td", {}, source(row)));
  }

  function correct(row) {
    async function save(names) {
      box.close();
      if (!(await act("answer", { key: row.key, names }))) return;
      // The list is not fetched again, as the row might then jump away.
      for (const copy of found.rows.filter(({ key }) => key === row.key)) {
        Object.assign(copy, { label: { ...row.label, names }, doubt: null });
      }
      draw();
    }
    const choices = picker(save);
    const box = dialog(place(row, page.state),
      h("div.text", { tabindex: 0, role: "region", "aria-label": "The row" }, texts(row)), choices.element,
      h("div.actions", {}, row.label?.names && h("button", { onclick: () => save(null) }, "Remove my label"), choices.saving));
    box.addEventListener("keydown", choices.onkey);
    choices.update(page.state, row, { names: row.label?.names ?? row.guess?.names });
    choices.input.focus();
  }

  return {
    element: h("section.card.fills", {}, h("h1.unseen", {}, "Rows"), h("div.filters", {}, words, among, name, order), list, footer),
    update(state) {
      const names = state.classes.used.map((c) => c.name);
      redraw(name, names, () => options([["", "Any class"], ...names.map((n) => [n, n])]));
      const now = JSON.stringify([state.sheet, state.learned == null, names]);
      if (state.sheet && now !== cause) load(0);
      cause = now;
      draw();
    },
  };
}

const labels = (names) => (names.length ? listed(names) : "no label");

function source({ label, guess, doubt }) {
  if (doubt) return h("span.doubt", {}, "You, but the model prefers ", labels(doubt));
  if (label?.names) return label.is_check ? "You, in the check" : "You";
  const skipped = label && "Skipped. ";
  if (!guess) return h("span.faint", {}, skipped || "Not read yet");
  return h("span.faint.sure", {}, h("span.meter", { "--value": guess.confidence }), skipped, `Model, ${percent(guess.confidence)} sure`);
}
