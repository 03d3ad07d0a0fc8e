// Rows: browsing, searching and correcting.

import { coder, dialog, empty, h, labels, link, options, redraw, texts, votes } from "./dom.js";
import { history } from "./history.js";
import { picker } from "./picker.js";
import { act, get, page, report } from "./server.js";
import { opening } from "./teach.js";
import { count, number, percent, place } from "./words.js";

const AMONG = {
  all: ["All rows", "The sheet has no rows with text."],
  labelled: ["Labelled by people", "Rows that you label will be listed here."],
  doubted: ["Doubted by the model", "The model agrees with every label that it can test."],
  skipped: ["Skipped", "Rows that you skip will be listed here."],
  set_aside: ["Set aside", "Labels that do not fit today’s classes would be listed here."],
  non_answers: ["Saying nothing", "No rows are left out for saying nothing."],
};
const ORDERS = { unsure: "Least sure first", sure: "Most sure first", sheet: "As in the sheet" };

export function rowsView() {
  let found = null, asked = 0, typing, cause, labelsNow;
  const search = () => load(0, true);
  const select = (label, entries) => h("select", { "aria-label": label, onchange: search }, options(entries));
  const words = h("input", {
    type: "search", "aria-label": "Search the rows", placeholder: "Search the rows", dir: "auto",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(search, 200);
    },
  });
  const among = select("Which rows", Object.entries(AMONG).map(([value, [text]]) => [value, text]));
  const name = select("Class", []);
  const order = select("Order", Object.entries(ORDERS));
  const list = h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Rows" });
  const paging = h("div.actions");
  const status = h("p.faint", { role: "status" });
  const refresh = () => found && load(found.page); // the same rows, with their labels of now
  const past = history(refresh);
  among.value = new URLSearchParams(location.hash.split("?")[1]).get("among") ?? "all";
  among.value ||= "all";

  async function load(number, afresh = false) {
    const query = { words: words.value, name: name.value, among: among.value, order: order.value, page: number, afresh };
    const turn = ++asked;
    order.disabled = among.value !== "all";
    list.ariaBusy = true;
    const reply = await get(`rows?${new URLSearchParams(query)}`).catch(report);
    if (turn !== asked) return;
    if (afresh || number !== found?.page) list.scrollTop = 0;
    found = reply ?? found;
    list.ariaBusy = false;
    draw();
  }

  function draw() {
    const { state } = page;
    if (!found) return redraw(list, state.problem, () => opening(state));
    redraw(list, [found, found.count || [words.value, name.value, among.value]], () => found.rows.length
      ? h("table.rows", {},
          h("thead", {}, h("tr", {}, ["Row", "Text", "Label", "From"].map((text) => h("th", { scope: "col" }, text)))),
          h("tbody", {}, found.rows.map(line)))
      : empty("No rows here", h("p", {}, words.value || name.value ? "Try other words, or any class." : AMONG[among.value][1])));
    const first = found.page * found.page_rows, last = first + found.rows.length;
    const turn = (text, onclick, isPossible) => h("button", { "data-id": text, "data-repeats": true, disabled: !isPossible, onclick }, text);
    redraw(status, [first, last, found.count, found.unread], () => [
      found.count ? `${number(first + 1)}–${number(last)} of ${count(found.count, "row")}` : "0 rows",
      found.unread > 0 && [`, and perhaps some of the ${number(found.unread)} that have `, link("finish", "no label yet")],
    ]);
    redraw(paging, [first, last, found.count], () => [
      turn("Refresh", search, true),
      turn("Previous", () => load(found.page - 1), first > 0),
      turn("Next", () => load(found.page + 1), last < found.count),
    ]);
  }

  function line(row, i) {
    const own = row.label?.names, isConflict = !own && Object.keys(row.label?.votes ?? {}).length > 0;
    const names = own ?? row.suggestion?.names;
    return h("tr", {},
      h("td.faint", {}, row.number == null ? "–" : number(row.number)),
      h("td", {}, h("div.clamped", {}, texts(row)), why(row)),
      h("td", {}, h("button.chip", { "data-id": `${i}`, "data-own": Boolean(own), onclick: () => correct(row, refresh) },
        isConflict ? "In conflict" : names ? labels(names) : "Add a label")),
      h("td", {}, source(row, page.state.coder)));
  }

  return {
    element: h("section.card.fills", {}, h("h1.unseen", {}, "Rows"), h("div.filters", {}, words, among, name, order), list,
      h("div.actions.footer", {}, paging, status, past.said, past.buttons)),
    onkey: (event) => (event.ctrlKey || event.metaKey) && past.onkey(event),
    update(state) {
      const names = state.classes.used.map((c) => c.name);
      redraw(name, names, () => options([["", "Any class"], ...names.map((n) => [n, n])], name.value));
      const now = JSON.stringify([state.sheet, state.stamp, state.learned == null, names, state.several]);
      const labelled = JSON.stringify([state.answers, state.conflicts, state.learned, state.labelled]);
      if (state.sheet && now !== cause) search();
      else if (state.sheet && labelled !== labelsNow && list.ariaBusy !== "true") refresh();
      [cause, labelsNow] = [now, labelled];
      past.update(state);
      draw();
    },
  };
}

/** A dialog that changes this coder's label of a row, in the version that the list shows. */
function correct(row, refresh) {
  const { state } = page, given = row.label?.votes ?? {};
  const own = row.label?.is_example ? row.label.names : Object.hasOwn(given, state.coder) && given[state.coder];
  const others = !row.label?.is_example && Object.keys(given).some((name) => name !== state.coder);

  async function save(classes) {
    await act("answer", { key: row.key, version: row.version, classes });
    box.close();
    if (!page.isCutOff) refresh();
  }
  const choices = picker(save);
  const box = dialog(place(row, state),
    h("div.text", { tabindex: 0, role: "region", "aria-label": "The row" }, texts(row)),
    why(row),
    others && h("div.given", {}, votes(given), h("p.faint", {}, "Their labels stay. If yours differs, settle it under Team.")),
    choices.element,
    h("div.actions", {}, own && h("button", { onclick: (event) => choices.isMeant(event) && save(null) }, "Remove my label"), choices.saving));
  box.addEventListener("keydown", choices.onkey);
  choices.update(state, { turn: 0, names: own || (row.label?.names ?? row.suggestion?.names) });
  choices.focus();
}

/** The class that came second, and the labelled row that is most like this one. */
function why({ label, suggestion }) {
  const { runner_up: second, nearest } = (!Object.keys(label?.votes ?? {}).length && suggestion) || {};
  return (second || nearest) && h("p.why.faint", {},
    second && ["Runner-up: ", h("strong", {}, h("bdi", {}, second)), ". "],
    nearest && ["Nearest labelled row, ", h("strong", {}, labels(nearest.names)), ": “", h("bdi", {}, nearest.text), "”"]);
}

function source({ label, suggestion, doubt, is_hidden: isHidden }, me) {
  if (isHidden) return h("span.faint", {}, "Labelled blind by another coder");
  const coders = Object.keys(label?.votes ?? {});
  const who = label?.is_example ? "Your examples" : coders.map((name, i) => [i > 0 && ", ", name === me ? "You" : coder(name)]);
  if (doubt) return h("span.doubt", {}, who, ", but the model prefers ", labels(doubt));
  if (label?.names) return [who, label.is_check && ", in the check"];
  if (coders.length) return votes(label.votes);
  const before = label && (label.is_set_aside ? "Its label is set aside. " : "Skipped. ");
  if (!suggestion) return h("span.faint", {}, before || "No label yet");
  const { confidence, is_current: isCurrent, by_student: byStudent } = suggestion;
  return h("span.faint.sure", {}, h("span.meter", { "--value": confidence }),
    h("span", {}, before, `${!isCurrent ? "Earlier model" : byStudent ? "Student" : "Model"}, ${percent(confidence)} sure`));
}
