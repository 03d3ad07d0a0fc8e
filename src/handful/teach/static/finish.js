// Finish: labelling the whole sheet, and the downloads.

import { h, link, progress, redraw } from "./dom.js";
import { act, download, page, watch } from "./server.js";
import { count, duration, number } from "./words.js";

export function finishView() {
  let seconds = null;
  const summary = h("div");
  const buttons = h("div.actions");
  const others = h("section.card");
  const fetchAbout = watch("about", ({ models, unread }) => {
    const whole = models.at(page.state.accurate ? -1 : 0).seconds;
    seconds = whole == null || unread == null ? null : whole * unread; // a row that has been read costs next to nothing
    draw(page.state);
  });

  function draw(state) {
    const { labelling, labelled, problem, sample, labels, learned, notes, conflicts, undivided } = state;
    const cause = [labelling && [state.activity, problem], labelled, state.unfinished, state.table, state.sheet, sample.checked, seconds, notes, conflicts, undivided];
    redraw(summary, cause, () => [
      labelling ? running(state) : labelled ? finished(state) : waiting(state, seconds),
      state.sheet?.non_answers > 0 && h("p.faint", {}, link("setup", `${count(state.sheet.non_answers, "row says", "rows say")} nothing`),
        ". Such a row gets no label, unless a person gave it one."),
      undivided > 0 && h("p.doubt", {}, "First ", link("teach", `label ${count(undivided, "row")} of a split class`), " again."),
      conflicts > 0 && h("p.doubt", {}, link("team", `${count(conflicts, "conflict is", "conflicts are")} not settled`),
        ". Such a row gets the model’s label, and is not among your labels."),
    ]);
    redraw(buttons, [labelling, labelled, state.unfinished], () => actions(state));
    redraw(others, [labels, learned == null, state.several], () => extras(state));
  }

  return {
    element: h("div.narrow", {}, h("h1.unseen", {}, "Finish"), h("section.card", {}, summary, buttons), others),
    update(state) {
      fetchAbout(state.has_costs, state.accurate, state.sheet, state.learned, Math.floor(state.measured / 20), Boolean(state.activity));
      draw(state);
    },
  };
}

const waiting = ({ table, sample: { checked }, unfinished }, seconds) => [
  h("h2.title", {}, `Label all ${count(table.rows, "row")}`),
  h("p", {}, "You get a copy of your file with new columns for each row’s label and how sure the model is. Your own labels are kept as you gave them."),
  h("p.faint", {}, unfinished ? "It was stopped, and the rows done so far are kept. "
    : [seconds != null && `It takes ${duration(seconds)}. `, "You can stop and carry on at any time. "],
    !checked && ["Meanwhile, ", link("check", "check how good the labels are"), "."]),
];

function running({ activity, problem }) {
  const { stage, done, total, seconds_left: left } = activity ?? {};
  const title = h("h2.title", {}, "Labelling the whole sheet");
  if (problem) return [title, h("p", {}, "It has stopped, and the rows done so far are kept. The message below says why.")];
  const text = {
    preparing: () => `The model first reads a sample: ${number(done)} of ${count(total, "row")}.`,
    labelling: () => `${number(done)} of ${count(total, "different text")}${left == null ? "" : `, ${duration(left)} left`}.`,
    writing: () => "Writing the file…",
  }[stage];
  return [title, progress("Rows labelled", text ? done : 0, total), h("p", {}, text?.() ?? "Getting ready…"),
    h("p.faint", {}, "You can close this tab, or ", link("check", "check some rows"), " meanwhile.")];
}

function finished({ labelled: { counts, own, is_current: isCurrent }, notes }) {
  if (isCurrent === false) {
    return [h("h2.title", {}, "The labelled file is out of date"),
      h("p", {}, "The sheet, the labels, the classes, the model or handful itself have changed since it was made.")];
  }
  if (!isCurrent) {
    return [h("h2.title", {}, "There is an earlier labelled file"),
      h("p", {}, "Once the model has loaded, this says whether it is up to date.")];
  }
  const most = Math.max(...counts.map(([, rows]) => rows));
  return [
    h("h2.title", {}, "Your sheet is labelled"),
    h("ul.intervals.tally", { tabindex: 0, "aria-label": "Rows by label" }, counts.map(([name, rows]) =>
      h("li", {}, h("bdi", { title: name }, name), h("span.meter", { "--value": rows / most }), h("span", {}, number(rows))))),
    h("p.faint", {}, own > 0 && `${number(own)} of these labels are people’s own. `,
      "Counts include the model’s mistakes, so quote the shares under ", link("check", "Check"), "."),
    notes.map((note) => h("p.faint", {}, note)),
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

function extras({ labels, learned, several }) {
  const extra = (title, text, path, isReady) => h("div.spread.extra", {},
    h("div", {}, h("h2", {}, title), h("p.faint", {}, text)),
    h("button", { "aria-label": `Download ${title.toLowerCase()}`, "data-id": path, disabled: !isReady, onclick: () => download(path) }, "Download"));
  return [
    extra("Your labels", [`A table of ${count(labels, "row")}, for `, h("code", {}, several ? "--multi-label --examples" : "--examples"), "."], "labels", labels > 0),
    extra("The classifier", learned == null ? "It can be saved once the model has loaded."
      : ["A zipped folder, to label other sheets with ", h("code", {}, "handful label --classifier"), "."], "classifier", learned != null),
  ];
}
