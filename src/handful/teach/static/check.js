// Check: a random sample, labelled blind, and the figures that come from it.

import { asking } from "./asking.js";
import { intervalChart } from "./charts.js";
import { empty, h, link, progress, redraw } from "./dom.js";
import { page, watch } from "./server.js";
import { opening } from "./teach.js";
import { count, number, percent, range } from "./words.js";

const FEWEST = 10; // on fewer rows, figures would only show whether the model agreed with each

export function checkView() {
  let shares = null;
  const question = asking("check", (state) => state.sheet
    ? empty("No rows are left to check", h("p", {}, "They have all been answered."), link("finish", "Download the labelled sheet"))
    : opening(state));
  const side = h("aside", { "aria-label": "Figures" });
  const fetchShares = watch("results", (results) => {
    shares = results?.shares ?? null;
    drawSide(page.state);
  });

  function drawSide({ sample, question, step, problem, sheet, several, learned, labelled }) {
    const isEarly = sample.checked < FEWEST && Boolean(question || !sheet || step !== "check");
    const found = learned == null ? null : shares; // those of an earlier model or sheet are not shown
    redraw(side, [sample, isEarly, found, problem, sheet, labelled?.student], () => {
      if (isEarly) return [introduction(sample), gaps(sample)];
      if (found && Object.values(found.shares)[0].low != null) {
        return [figures(found, several, sheet), gaps(sample), labelled?.student && h("p.faint", {},
          "This is the model’s own accuracy. That of the file which its student labelled is in the ", link("finish", "report"), ".")];
      }
      return h("section", {}, h("h2", {}, `${count(sample.checked, "row")} checked`),
        h("p", {}, `The figures come once the model ${problem ? "works again" : "has read them"}. You can go on meanwhile.`));
    });
  }

  return {
    asks: "check",
    element: h("div.two.wide-side", {}, h("h1.unseen", {}, "Check"), question.element, side),
    onkey: question.onkey,
    update(state) {
      question.update(state, "Drawn at random. The model’s answer is hidden.");
      fetchShares(state.sample, state.answers, state.learned, state.measured);
      drawSide(state);
    },
  };
}

const introduction = ({ checked }) => h("section", {},
  h("h2", {}, "How far can you trust the labels?"),
  h("p", {}, "Label some random rows without seeing what the model says. It never learns from them, so they make a fair test."),
  h("p", {}, "You get how often the model is right, and what share of the sheet each class is. About 100 rows give figures worth quoting."),
  progress("Rows until the first figures", checked, FEWEST),
  h("p.faint", {}, `The first figures come after ${count(FEWEST - checked, "more row")}.`));

const gaps = ({ waiting, unknown, outside }) => waiting + unknown + outside > 0 && h("section.faint", {},
  waiting > 0 && h("p", {}, `Drawn, and still to be answered: ${count(waiting, "row")}. The bands allow for any label there.`),
  unknown > 0 && h("p", {}, link("rows?among=skipped", "Skipped"), " or ", link("team", "in conflict"), `: ${count(unknown, "row")}. Label them to narrow the bands.`),
  outside > 0 && h("p", {}, `Checked, but outside the sample since the sheet changed: ${count(outside, "row")}. They keep their labels, and those still in the sheet count again as you check on.`));

function figures({ accuracy, shares, audited, more_rows: more, rows, width }, several, sheet) {
  const widest = Math.max(...Object.values(shares).map(({ low, high }) => high - low));
  const margin = widest < 1e-9 ? "Every row has a person’s label, so these are exact."
    : `The true share is within the band 19 times in 20. ${more
      ? `Check about ${count(more, "more row")} to narrow each to ±${Math.round(50 * width)} points.`
      : `Each is within about ±${count(Math.ceil(50 * widest), "point")}.`}`;
  return [
    accuracy.low != null && h("section", {},
      h("p.big", {}, accuracy.value == null ? range(accuracy) : percent(accuracy.value),
        h("span", {}, several ? " of rows get all their labels right" : " of the model’s labels are right")),
      intervalChart([["Right", accuracy]], 1),
      h("p.faint", {}, `Very likely ${range(accuracy)}, from the ${count(audited, "checked row")}.`)),
    h("section.shrinks", {},
      h("h2", {}, `Shares of all ${number(rows)} rows`),
      intervalChart(Object.entries(shares).sort(([, a], [, b]) => (b.value ?? b.high) - (a.value ?? a.high))),
      h("p.faint", {}, margin, sheet?.non_answers > 0 && [" Rows that ", link("setup", "say nothing"), " are left out, unless a person labelled them."])),
  ];
}
