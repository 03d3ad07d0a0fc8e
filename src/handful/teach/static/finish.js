// Finish: labelling the whole sheet, and the downloads.

import { h, link, progress, redraw } from "./dom.js";
import { reportCard } from "./report.js";
import { act, download, page, watch } from "./server.js";
import { count, duration, number, percent } from "./words.js";

export function finishView() {
  let about = null, offers = [];
  let agreement = page.state.unfinished || page.state.labelled?.student ? page.state.agreement : null;
  const summary = h("div");
  const ways = h("div.stack");
  const buttons = h("div.actions");
  const report = reportCard();
  const others = h("section.card");
  const fetchAbout = watch("about", (found) => {
    about = found;
    draw(page.state);
  });
  const fetchOffers = watch("offers", (found) => {
    offers = found;
    draw(page.state);
  });
  const isToDo = ({ labelling, labelled }) => !labelling && !labelled?.is_current;

  function draw(state) {
    const { labelling, labelled, problem, sample, labels, learned, notes, conflicts, undivided } = state;
    const topics = state.proposals?.since && state.proposals.found?.length;
    const cause = [topics, state.can_report, labelling && [state.activity, problem], labelled, state.unfinished, state.table, state.sheet, sample.checked, notes, conflicts, undivided];
    redraw(summary, cause, () => [
      labelling ? running(state) : labelled ? finished(state) : waiting(state),
      state.sheet?.non_answers > 0 && h("p.faint", {}, link("setup", `${count(state.sheet.non_answers, "row says", "rows say")} nothing`),
        ". Such a row gets no label, unless a person gave it one."),
      topics > 0 && h("p.doubt", {}, "This sheet seems to have ", link("setup", count(topics, "new topic")), ". Until you add a class, such rows get an old one."),
      undivided > 0 && h("p.doubt", {}, "First ", link("teach", `label ${count(undivided, "row")} of a split class`), " again."),
      conflicts > 0 && h("p.doubt", {}, link("team", `${count(conflicts, "conflict is", "conflicts are")} not settled`),
        ". Such a row gets the model’s label, and is not among your labels."),
    ]);
    redraw(ways, [isToDo(state), offers, problem], () => isToDo(state) && choices(offers, agreement, problem, (to) => (agreement = to)));
    redraw(buttons, [labelling, labelled, state.unfinished], () => actions(state, () => agreement));
    report.update(state, about);
    redraw(others, [labels, learned == null, state.several, state.name], () => extras(state));
  }

  return {
    element: h("div.narrow", {}, h("h1.unseen", {}, "Finish"), h("section.card", {}, summary, ways, buttons), report.element, others),
    update(state) {
      fetchAbout(state.stamp, state.can_report);
      if (isToDo(state)) fetchOffers(state.has_offers, state.learned, state.labelled, state.unfinished);
      draw(state);
    },
  };
}

const waiting = ({ table, sample: { checked }, unfinished }) => [
  h("h2.title", {}, `Label all ${count(table.rows, "row")}`),
  h("p", {}, "You get a copy of your file with new columns for each row’s label and how sure the model is. Your own labels are kept as you gave them."),
  h("p.faint", {}, unfinished ? "It was stopped, and the rows done so far are kept. " : "You can stop and carry on at any time. ",
    !checked && ["Meanwhile, ", link("check", "check how good the labels are"), "."]),
];

/** `chosen` is listed even if it is no longer offered, as a job that was stopped may have it. */
function choices(offers, chosen, problem, choose) {
  const ways = new Map([[null], ...offers.map(({ agreement, seconds }) => [agreement, seconds])]);
  if (!ways.has(chosen)) ways.set(chosen);
  if (ways.size === 1) {
    return (offers.length || !problem) && h("p.faint", {}, offers.length ? `It takes ${duration(offers[0].seconds)}.` : "Working out the time, and any quicker way…");
  }
  const way = ([agreement, seconds]) => h("label.option", {},
    h("input", { type: "radio", name: "way", checked: agreement === chosen, "data-id": `${agreement}`, onchange: () => choose(agreement) }),
    h("strong", {}, agreement ? `A student, with at least ${percent(agreement)} agreement` : "The model labels every row"),
    h("span.faint", {}, seconds != null && duration(seconds)));
  return h("fieldset.ways", {}, h("legend.unseen", {}, "Who labels the rows?"), [...ways].map(way),
    h("p.faint", {}, "A student is a small model that learns from this one, and passes on the rows that it is unsure of. With 95% confidence, at least that share of rows get the model’s own label. Agreement is not accuracy."));
}

function running({ activity, problem }) {
  const { stage, done, total, seconds_left: left } = activity ?? {};
  const title = h("h2.title", {}, "Labelling the whole sheet");
  if (problem) return [title, h("p", {}, "It has stopped, and the rows done so far are kept. The message below says why.")];
  const text = {
    preparing: () => `The model first reads a sample: ${number(done)} of ${count(total, "row")}.`,
    sampling: () => `The model labels rows for the student to learn from: ${number(done)} of ${number(total)} in this round.`,
    checking: () => `The student is checked on rows that are new to it: ${number(done)} of ${number(total)}.`,
    labelling: () => `${number(done)} of ${count(total, "different text")}${left == null ? "" : `, ${duration(left)} left`}.`,
    writing: () => "Writing the file…",
  }[stage];
  return [title, progress("Rows labelled", text ? done : 0, total), h("p", {}, text?.() ?? "Getting ready…"),
    h("p.faint", {}, "You can close this tab, or ", link("check", "check some rows"), " meanwhile.")];
}

function finished({ labelled: { counts, own, student, is_current: isCurrent }, can_report: canReport, notes }) {
  if (isCurrent === false) {
    return [h("h2.title", {}, "The labelled file is out of date"),
      h("p", {}, "The sheet, the labels, the classes, the model or handful itself have changed since it was made.",
        canReport && " The report needs no update, and counts every row that you have checked.")];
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
      student && `A student labelled ${count(student.rows, "row")}, with at least ${percent(student.agreement)} agreement over the sheet. `,
      "Counts include the model’s mistakes, so quote the shares in the report."),
    notes.map((note) => h("p.faint", {}, note)),
  ];
}

function actions({ labelling, labelled, unfinished }, chosen) {
  const ask = (kind, text, wanted, agreement = chosen) =>
    h(`button${kind}`, { "data-id": "next", onclick: () => act("labelling", { wanted, agreement: agreement() }) }, text);
  const get = (kind, id, text) => h(`a.button${kind}`, { href: "api/download/sheet", download: true, "data-id": id }, text);
  if (labelling) return ask("", "Stop", false);
  if (!labelled) return ask(".primary", unfinished ? "Carry on labelling" : "Label the whole sheet", true);
  if (labelled.is_current) {
    return [get(".primary", "next", "Download the labelled sheet"), labelled.student && ask("", "Label again with no student", true, () => null)];
  }
  return [ask(".primary", "Update the file", true), get("", "old", "Download the earlier one")];
}

function extras({ labels, learned, several, name }) {
  const extra = (title, text, path, isReady) => h("div.spread.extra", {},
    h("div", {}, h("h2", {}, title), h("p.faint", {}, text)),
    h("button", { "aria-label": `Download ${title.toLowerCase()}`, "data-id": path, disabled: !isReady, onclick: () => download(path) }, "Download"));
  return [
    extra("Your labels", [`A table of ${count(labels, "row")}, for `, h("code", {}, several ? "--multi-label --examples" : "--examples"), "."], "labels", labels > 0),
    extra("The classifier", learned == null ? "It can be saved once the model has loaded."
      : ["A zipped folder, to label other sheets with ", h("code", {}, "handful label --classifier"), "."], "classifier", learned != null),
    h("div.extra", {}, h("h2", {}, "The next sheet"), h("p.faint.breaks", {},
      "Run ", h("code", {}, "handful teach"), " on it, and choose ", h("bdi", {}, name), " under Set up. From another folder, name this sheet with ",
      h("code", {}, "--from"), ". You keep the classes and labels, and are told of new topics.")),
  ];
}
