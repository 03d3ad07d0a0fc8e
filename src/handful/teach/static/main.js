// The frame: the steps, what the model is doing, and anything that has gone wrong.

import { checkView } from "./check.js";
import { empty, h, link, redraw } from "./dom.js";
import { finishView } from "./finish.js";
import { rowsView } from "./rows.js";
import { act, download, page, poll, report } from "./server.js";
import { setupView } from "./setup.js";
import { teachView } from "./teach.js";
import { number, percent } from "./words.js";

const VIEWS = { setup: setupView, teach: teachView, rows: rowsView, check: checkView, finish: finishView };

const byId = (id) => document.getElementById(id);
let shown = { name: null };

function show() {
  const { state } = page;
  redraw(byId("alerts"), [page.isCutOff, page.refusal, state?.problem, state?.labels > 0], alerts);
  if (!state) return;
  let [step] = location.hash.slice(1).split("?");
  if (!Object.hasOwn(VIEWS, step)) {
    step = state.ready ? "teach" : "setup";
    if (state.table) history.replaceState(null, "", `#${step}`);
  }
  const name = !state.table ? "unreadable" : state.ready || step === "setup" ? step : "unready";
  if (name !== shown.name) {
    shown = { name, ...(VIEWS[name] ?? placeholder)(name) };
    byId("view").replaceChildren(shown.element);
  }
  shown.update(state);
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${step}` ? "page" : null;
  }
  document.title = `${state.name} · handful`;
  byId("file").textContent = state.name;
  byId("activity").textContent = activity(state);
  byId("activity").className = state.problem || page.isCutOff ? "stopped" : state.activity ? "busy" : "";
}

function placeholder(name) {
  const body = name === "unreadable"
    ? empty("The sheet cannot be read", h("p", {}, "Mend the file as the message says, then try again."))
    : empty("Set up first", h("p", {}, "Choose the text, name two classes or more, and start."),
        link("setup", "Go to Set up"));
  return { element: h("div", {}, h("h1.unseen", {}, "handful"), body), update() {} };
}

function activity({ activity, problem, ready, labelling }) {
  if (problem || page.isCutOff) return "Stopped";
  if (!activity) return ready && !page.refusal ? "All saved" : "";
  const { stage, done, total } = activity;
  return {
    opening: `Opening the sheet, ${percent(done / (total || 1))}`,
    estimating: "Working out the times",
    loading: "Loading the model",
    reading: `Reading ahead, ${number(done)} of ${number(total)}`,
    preparing: "Getting ready to label the sheet",
    labelling: labelling ? `Labelling the sheet, ${percent(done / (total || 1))}` : "Stopping",
    writing: "Writing the file",
  }[stage];
}

function alerts() {
  const alert = (title, text, ...buttons) =>
    h("div.alert", {}, h("p", {}, h("strong", {}, title), " ", text), buttons);
  if (page.isCutOff) {
    return alert("handful has stopped.",
      "Your answers are saved. Run the same command again, and it opens a new page.");
  }
  const { problem, labels } = page.state ?? {};
  return [
    problem && alert("Work has stopped.", problem,
      labels > 0 && h("button", { onclick: () => download("labels") }, "Download my labels"),
      h("button", { onclick: () => act("retry") }, "Try again")),
    page.refusal && alert("That was not done.", page.refusal,
      h("button", { onclick: () => report(null) }, "Dismiss")),
  ];
}

page.onchange = show;
addEventListener("hashchange", () => report(null));
addEventListener("focus", poll); // another tab may have moved on
addEventListener("keydown", (event) => document.querySelector("dialog") || shown.onkey?.(event));
poll();
