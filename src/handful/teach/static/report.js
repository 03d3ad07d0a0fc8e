// The report to send on: a workbook or a web page.

import { h, link, options, redraw } from "./dom.js";
import { download } from "./server.js";
import { count } from "./words.js";

const PRECISIONS = [["", "Do not say"], ...[90, 95, 99].map((n) => [n / 100, `Right ${n}% of the time`])];

export function reportCard() {
  const text = h("p.faint");
  const selects = ["Shares by", "And by"].map((label) => h("select", { "aria-label": label }));
  const precision = h("select", {}, options(PRECISIONS));
  const choices = h("div.reading", {}, selects.map((select) => h("label", {}, select.ariaLabel, select)),
    h("label", {}, "Labels to accept unread", precision));
  const status = h("p.faint", { role: "status" });
  const buttons = h("div.actions", {}, [["Workbook", "xlsx"], ["Web page", "html"]].map(([name, format]) =>
    h("button", { "aria-label": `Download the report as a ${name.toLowerCase()}`, onclick: () => save(format) }, name)), status);

  async function save(format) {
    if (status.textContent) return;
    const query = [...selects.map((select) => ["by", select.value]), ["precision", precision.value]].filter(([, value]) => value);
    status.textContent = "Writing it…";
    await download(`report.${format}?${new URLSearchParams(query)}`);
    status.textContent = "";
  }

  return {
    element: h("section.card", {}, h("div", {}, h("h2", {}, "The report"), text), choices, buttons),
    /** `about` is null at first. */
    update({ can_report: isReady, sample: { checked }, columns: texts, earlier }, about) {
      const columns = about?.preview?.columns.filter((name) => name && !texts.includes(name)) ?? [];
      choices.hidden = buttons.hidden = !isReady;
      for (const select of selects) {
        select.parentElement.hidden = !columns.length;
        redraw(select, columns, () => options([["", "No column"], ...columns.map((name) => [name, name])], select.value));
      }
      redraw(text, [isReady, checked, earlier, about?.not_compared], () => [
        "Shares with charts, the codebook with quotes, the method, and every row. ",
        !isReady ? "It comes once the sheet is labelled, and is up to date."
          : checked ? `Its intervals come from the ${count(checked, "checked row")}. `
            : ["It has only plain counts until you ", link("check", "check some rows"), ". "],
        isReady && earlier && about && (about.not_compared ?? ["It says what changed since ", h("bdi", {}, earlier.folder), "."]),
      ]);
    },
  };
}
