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
    ? empty("No rows are left to check", h("p", {}, "You have answered them all."),
        link("finish", "Download the labelled sheet"))
    : opening(state));
  const side = h("aside", { "aria-label": "Figures" });
  const fetchShares = watch("results", (results) => {
    shares = results?.shares ?? null;
    drawSide(page.state);
  });

  function drawSide({ checked, check, problem, sheet }) {
    const isEarly = checked < FEWEST && (check.row || !sheet);
    redraw(side, [checked, isEarly, shares, problem], () => {
      if (isEarly) return introduction(checked);
      if (shares?.notes.length) return h("section", {}, h("h2", {}, "No figures yet"), h("p", {}, shares.notes));
      if (shares && Object.values(shares.shares)[0].low != null) return figures(shares);
      return h("section", {}, h("h2", {}, `${count(checked, "row")} checked`),
        h("p", {}, `The figures come once the model ${problem ? "works again" : "has read them"}. You can go on meanwhile.`));
    });
  }

  return {
    element: h("div.two.wide-side", {}, h("h1.unseen", {}, "Check"), question.element, side),
    onkey: question.onkey,
    update(state) {
      question.update(state, "Drawn at random. The model’s answer is hidden.");
      fetchShares(state.checked, state.skipped, state.learned, state.measured);
      drawSide(state);
    },
  };
}

const introduction = (checked) => h("section", {},
  h("h2", {}, "How far can you trust the labels?"),
  h("p", {}, "Label some random rows without seeing what the model says. It never learns from them, so they make a fair test."),
  h("p", {}, "You get how often the model is right, and what share of the sheet each class is. About 100 rows give figures worth quoting."),
  progress("Rows until the first figures", checked, FEWEST),
  h("p.faint", {}, `The first figures come after ${count(FEWEST - checked, "more row")}.`));

const figures = ({ accuracy, shares, audited, more_rows: more, rows, width }) => [
  accuracy.value != null && h("section", {},
    h("p.big", {}, percent(accuracy.value), h("span", {}, " of the model’s labels are right")),
    intervalChart([["Right", accuracy]], 1),
    h("p.faint", {}, `Very likely ${range(accuracy)}, from the ${count(audited, "row")} that you checked.`)),
  h("section.shrinks", {},
    h("h2", {}, `Shares of all ${number(rows)} rows`),
    intervalChart(Object.entries(shares).sort(([, a], [, b]) => b.value - a.value)),
    h("p.faint", {}, "The true share is within the band 19 times in 20. ", more
      ? `Check about ${count(more, "more row")} to narrow each to ±${Math.round(50 * width)} points.`
      : `Each is within about ±${Math.round(50 * width)} points.`)),
];
