// One row at a time, for teaching, checking and settling conflicts.

import { h, listed, redraw, texts, votes } from "./dom.js";
import { history } from "./history.js";
import { isTyping, keepFocus } from "./intent.js";
import { picker } from "./picker.js";
import { act } from "./server.js";
import { place } from "./words.js";

/** `step` is "teach", "check" or "settle". `nothing` draws what to show when there is no row. */
export function asking(step, nothing) {
  let asked = null;
  const answer = (classes) => act("answer", { step, key: asked.row.key, version: asked.version, classes });
  const skip = (event) => asked && choices.isMeant(event) && answer(null);

  const choices = picker(answer);
  const past = history();
  const where = h("span.place");
  const hint = h("span");
  const text = h("div.text", { tabindex: 0, role: "region", "aria-label": "The row", "aria-live": "polite" });
  const given = h("div.given");
  const skipButton = h("button", { "aria-keyshortcuts": "ArrowRight", onmousedown: keepFocus, onclick: skip },
    step === "settle" ? "Later" : "Skip", h("kbd", { "aria-hidden": "true" }, "→"));
  const question = h("div.question", {}, h("p.spread.faint", {}, where, hint), text, given, choices.element);
  const instead = h("div.instead");

  return {
    element: h("section.card.asking", {}, question, instead,
      h("div.actions", {}, past.buttons, skipButton, choices.saving), past.said),
    onkey(event) {
      const { key, repeat, altKey, ctrlKey, metaKey, shiftKey } = event;
      if (past.onkey(event)) return;
      const isSkip = key === "ArrowRight" && !(repeat || altKey || ctrlKey || metaKey || shiftKey || isTyping(event));
      if (isSkip) skip(event);
      else if (asked) choices.onkey(event);
    },
    update(state, note) {
      const isFirst = !asked, isHere = state.step === step;
      asked = isHere ? state.question : null;
      past.update(state);
      question.hidden = skipButton.hidden = choices.saving.hidden = !asked;
      instead.hidden = Boolean(asked);
      if (!asked) {
        return redraw(instead, [isHere, state.sheet, state.skipped, state.problem], () => isHere && nothing(state));
      }
      where.textContent = place(asked.row, state);
      hint.textContent = note;
      redraw(text, asked.row, () => {
        // The box hardly shrinks, so that the classes stay where the mouse is.
        if (!isFirst) text.style.minHeight = `min(${text.offsetHeight}px, 30dvh)`;
        text.scrollTop = 0;
        return texts(asked.row);
      });
      redraw(given, [asked.votes, asked.split], () => [
        asked.split && h("p.doubt", {}, "This row was labelled ", listed(asked.split), ", which has been split. Which part is it?"),
        asked.votes && votes(asked.votes),
      ]);
      choices.update(state, asked);
      if (isFirst) choices.focus();
    },
  };
}
