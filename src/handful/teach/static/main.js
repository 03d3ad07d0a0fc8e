// The frame: the steps, what the model is doing, and anything that has gone wrong.

import { checkView } from "./check.js";
import { empty, h, link, redraw } from "./dom.js";
import { finishView } from "./finish.js";
import { ignoreSecondClicks } from "./intent.js";
import { unreadableView } from "./reading.js";
import { rowsView } from "./rows.js";
import { act, download, page, poll, post, report } from "./server.js";
import { setupView } from "./setup.js";
import { teachView } from "./teach.js";
import { teamView } from "./team.js";
import { number, percent } from "./words.js";

const STEPS = { setup: setupView, teach: teachView, rows: rowsView, check: checkView, team: teamView, finish: finishView };
const VIEWS = { ...STEPS, unreadable: unreadableView, unready: unreadyView };

const byId = (id) => document.getElementById(id);
let shown = { name: null }, isMoving = false;

function show() {
  const { state, isCutOff, hasLostChange, refusal } = page;
  redraw(byId("alerts"), [isCutOff, hasLostChange, refusal, state?.problem, state?.labels > 0], alerts);
  if (!state) return;
  let [step] = location.hash.slice(1).split("?");
  if (!Object.hasOwn(STEPS, step)) {
    step = state.ready ? "teach" : "setup";
    if (state.table) history.replaceState(null, "", `#${step}`);
  }
  const name = !state.table ? "unreadable" : state.ready || step === "setup" ? step : "unready";
  if (name !== shown.name) {
    shown.leave?.();
    document.querySelector("dialog")?.close();
    shown = { name, ...VIEWS[name]() };
    byId("view").replaceChildren(shown.element);
    byId("view").scrollTop = 0;
  }
  const asks = shown.asks ?? null;
  if (state.step !== asks && !page.pending && !isCutOff) goTo(asks);
  shown.update(state);
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${step}` ? "page" : null;
  }
  document.title = [state.coder, state.name, "handful"].filter(Boolean).join(" · ");
  byId("file").textContent = state.name;
  byId("coder").textContent = state.coder;
  byId("activity").textContent = activity(state);
  byId("activity").className = state.problem || isCutOff ? "stopped" : state.activity ? "busy" : "";
}

/** Tell the server which step's row this tab wants. */
async function goTo(step) {
  if (isMoving) return;
  isMoving = true;
  if (!(await act("step", { step }))) await new Promise((go) => setTimeout(go, 1000));
  isMoving = false;
}

function unreadyView() {
  const body = empty("Set up first", h("p", {}, "Choose the text, name two classes or more, and start."),
    link("setup", "Go to Set up"));
  return { element: h("div", {}, h("h1.unseen", {}, "handful"), body), update() {} };
}

function activity({ activity, download, problem, ready, labelling }) {
  if (problem || page.isCutOff) return "Stopped";
  if (!activity) return ready && !page.refusal && !page.pending ? "All saved" : "";
  if (download) return `Fetching ${download.model}, ${number(Math.round(download.size / 1e6))}\u00a0MB so far`;
  const { stage, done, total } = activity;
  return {
    opening: `Opening the sheet, ${percent(done / (total || 1))}`,
    proposing: `Looking for classes${total ? `, ${number(done)} of ${number(total)}` : ""}`,
    estimating: "Working out the times",
    loading: "Loading the models",
    reading: `Reading ahead, ${number(done)} of ${number(total)}`,
    preparing: "Getting ready to label the sheet",
    sampling: labelling ? "Teaching the student" : "Stopping",
    checking: labelling ? "Checking the student" : "Stopping",
    labelling: labelling ? `Labelling the sheet, ${percent(done / (total || 1))}` : "Stopping",
    writing: "Writing the file",
  }[stage];
}

function alerts() {
  const alert = (title, text, ...buttons) =>
    h("div.alert", {}, h("p", {}, h("strong", {}, title), " ", text), buttons);
  if (page.isCutOff) {
    const saved = page.hasLostChange
      ? "Your last answer or change was not confirmed, so count it as not saved. All before it is saved."
      : "Your answers so far are saved, and no more can be.";
    return alert("handful has stopped.", `${saved} Run the same command again, and it opens a new page.`);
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
ignoreSecondClicks();
addEventListener("hashchange", () => report(null));
addEventListener("focus", poll); // another tab may have moved on
addEventListener("pagehide", () => post("step", { step: null }, true).catch(() => {})); // frees its row
addEventListener("keydown", (event) => document.querySelector("dialog") || shown.onkey?.(event));
poll();
