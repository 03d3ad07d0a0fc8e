// Finish: labelling the whole sheet, and the downloads.

import { h, link, progress, redraw } from "./dom.js";
import { act, download, page, watch } from "./server.js";
import { count, duration, number } from "./words.js";

export function finishView() {
  let seconds = null;
  const summary = h("div");
  const buttons = h("div.actions");
  const others = h("section.card");
  const fetchAbout = watch("about", ({ models }) => {
    seconds = models.at(page.state.accurate ? -1 : 0).seconds;
    draw(page.state);
  });

  function draw(state) {
    const { labelling, labelled, problem, checked, labels, learned, notes } = state;
    redraw(summary, [labelling && [state.activity, problem], labelled, state.unfinished, checked, seconds, notes], () =>
      labelling ? running(state) : labelled ? finished(state) : waiting(state, seconds));
    redraw(buttons, [labelling, labelled, state.unfinished], () => actions(state));
    redraw(others, [labels, learned == null], () => extras(state));
  }

  return {
    element: h("div.narrow", {}, h("h1.unseen", {}, "Finish"), h("section.card", {}, summary, buttons), others),
    update(state) {
      fetchAbout(state.has_costs);
      draw(state);
    },
  };
}

const waiting = ({ table, checked, unfinished }, seconds) => [
  h("h2.title", {}, `Label all ${count(table.rows, "row")}`),
  h("p", {}, "You get a copy of your file with new columns for each row’s label and how sure the model is. Your own labels are kept as you gave them."),
  h("p.faint", {}, unfinished ? "It was stopped, and the rows done so far are kept. "
    : [seconds != null && `It takes ${duration(seconds)}. `, "You can stop and carry on at any time. "],
    !checked && ["Meanwhile, ", link("check", "check how good the labels are"), "."]),
];

function running({ activity, problem }) {
  const { stage, done, total, seconds_left: left } = activity ?? {};
  const title = h("h2.title", {}, "Labelling the whole sheet");
  if (problem) return [title, h("p", {}, "It has stopped, and the rows done so far are kept. The message above says why.")];
  const text = {
    preparing: () => `The model first reads a sample: ${number(done)} of ${count(total, "row")}.`,
    labelling: () => `${number(done)} of ${count(total, "different text")}${left == null ? "" : `, ${duration(left)} left`}.`,
    writing: () => "Writing the file…",
  }[stage];
  return [title, progress("Rows labelled", text ? done : 0, total), h("p", {}, text?.() ?? "Getting ready…"),
    h("p.faint", {}, "You can close this tab, or ", link("check", "check some rows"), " meanwhile.")];
}

function finished({ labelled: { counts, own, is_current: isCurrent }, notes }) {
  const most = Math.max(...counts.map(([, rows]) => rows));
  return [
    h("h2.title", {}, "Your sheet is labelled"),
    h("ul.intervals.tally", { tabindex: 0, "aria-label": "Rows by label" }, counts.map(([name, rows]) =>
      h("li", {}, h("bdi", { title: name }, name), h("span.meter", { "--value": rows / most }), h("span", {}, number(rows))))),
    h("p.faint", {}, own > 0 && `${number(own)} of these labels are your own. `,
      "Counts include the model’s mistakes, so quote the shares under ", link("check", "Check"), "."),
    notes.map((note) => h("p.faint", {}, note)),
    !isCurrent && h("p.doubt", {}, "This file lacks your latest answers or changes. Update it to include them."),
  ];
}

function actions({ labelling, labelled, unfinished }) {
  const ask = (kind, text, wanted) => h(`button${kind}`, { "data-id": "next", onclick: () => act("labelling", { wanted }) }, text);
  const get = (kind, id, text) => h(`a.button${kind}`, { href: "api/download/sheet", download: true, "data-id": id }, text);
  if (labelling) return ask("", "Stop", false);
  if (!labelled) return ask(".primary", unfinished ? "Carry on labelling" : "Label the whole sheet", true);
  if (labelled.is_current) return get(".primary", "next", "Download the labelled sheet");
  return [ask(".primary", "Update the file", true), get("", "old", "Download the earlier one")];
}

function extras({ labels, learned }) {
  const extra = (title, text, path, isReady) => h("div.spread.extra", {},
    h("div", {}, h("h2", {}, title), h("p.faint", {}, text)),
    h("button", { "aria-label": `Download ${title.toLowerCase()}`, "data-id": path, disabled: !isReady, onclick: () => download(path) }, "Download"));
  return [
    extra("Your labels", [`A table of ${count(labels, "row")}, for `, h("code", {}, "--examples"), "."], "labels", labels > 0),
    extra("The classifier", learned == null ? "It can be saved once the model has loaded."
      : ["A zipped folder, to label other sheets with ", h("code", {}, "handful label --classifier"), "."], "classifier", learned != null),
  ];
}
