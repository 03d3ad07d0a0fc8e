// Teach: the row that would teach most, and whether teaching still helps.

import { asking } from "./asking.js";
import { curveChart } from "./charts.js";
import { empty, h, link, redraw } from "./dom.js";
import { page, watch } from "./server.js";
import { count, number, percent } from "./words.js";

export const opening = (state) => state.problem
  ? empty("No rows to show", h("p", {}, "The message below says why."))
  : empty("Opening the sheet…", h("p", {}, "A million rows take about half a minute, the first time."));

export function teachView() {
  let trend = null;
  const question = asking("teach", nothingLeft);
  const side = h("aside", { "aria-label": "Progress" });
  const fetchTrend = watch("results", (results) => {
    trend = results?.trend ?? null;
    drawSide(page.state);
  });

  function drawSide(state) {
    const { taught, doubts, conflicts, undivided, set_aside: setAside, classes, notes, sample: { checked } } = state;
    const topics = state.proposals?.since && state.proposals.found?.length;
    if (state.learned == null) trend = null; // it was of an earlier model
    redraw(side, [taught, topics, doubts, conflicts, undivided, setAside, classes.used, notes, checked, trend], () => [
      h("section", {},
        h("p.big", {}, number(taught), h("span", {}, taught === 1 ? " label" : " labels")),
        advice(state, trend),
        topics > 0 && h("p", {}, link("setup", `This sheet seems to have ${count(topics, "new topic")}`)),
        doubts > 0 && h("p", {}, link("rows?among=doubted", `The model doubts ${number(doubts)} of them`)),
        conflicts > 0 && h("p", {}, link("team", `${count(conflicts, "conflict")} to settle`)),
        undivided > 0 && h("p.doubt", {}, `${count(undivided, "row")} of a split class to label again`),
        setAside > undivided && h("p", {}, link("setup", `${count(setAside - undivided, "more is", "more are")} set aside`)),
        notes.map((note) => h("p.faint", {}, note))),
      trend?.curve.length > 1 && checked >= 20 && h("section", {},
        h("h2", {}, `Right on the ${count(checked, "checked row")}`), curveChart(trend.curve)),
      h("section.shrinks", {},
        h("div.spread", {}, h("h2", {}, "Labels by class"), link("setup", "Edit classes")),
        h("ul.counts", { tabindex: 0, "aria-label": "Labels by class", "data-id": "counts" },
          classes.used.map((c) => h("li", {}, h("bdi", {}, c.name), h("span", {}, number(c.count)))))),
    ]);
  }

  return {
    asks: "teach",
    element: h("div.two", {}, h("h1.unseen", {}, "Teach"), question.element, side),
    onkey: question.onkey,
    update(state) {
      question.update(state, waiting(state));
      fetchTrend(state.learned, state.measured);
      drawSide(state);
    },
  };
}

function waiting({ question, problem, activity }) {
  if (!question || question.probabilities || question.split) return "";
  if (question.is_blind) return "A random row that two people label blind.";
  if (problem) return "No suggestions for now. Your labels are still saved.";
  return ["estimating", "loading"].includes(activity?.stage)
    ? "Start now, while the models are fetched and loaded."
    : "The model is still reading. You need not wait.";
}

function advice({ taught, sample: { checked } }, trend) {
  const say = (title, text, ...more) => h("div.advice", { "data-settled": trend?.settled },
    h("h2", {}, title), h("p", {}, text), more);
  if (!taught) {
    return say("Which class fits this row?",
      "The model learns from each answer, and then picks the row that would teach it most.");
  }
  const effect = trend?.changed != null
    && `Your last ${trend.recent} labels changed ${percent(trend.changed)} of the model’s answers.`;
  if (trend?.settled) {
    return say("More teaching has stopped helping",
      trend.flat ? "On the rows that you checked, the model was as good with half of these labels." : effect,
      checked ? link("finish", "Label the whole sheet") : link("check", "Check how good it is"));
  }
  if (effect) return say("Teaching still helps", effect);
  return say("Keep going", "The first labels of each class help most. You will be told here when more stop helping.");
}

function nothingLeft(state) {
  if (!state.sheet) return opening(state);
  return empty("No rows are left to teach",
    h("p", {}, state.skipped ? link("rows?among=skipped", `${count(state.skipped, "row was", "rows were")} skipped.`) : "They have all been answered."),
    link("finish", "Download the labelled sheet"));
}
