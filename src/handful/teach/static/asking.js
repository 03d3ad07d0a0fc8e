// One row at a time, for teaching and for checking.

import { h, redraw, texts } from "./dom.js";
import { picker } from "./picker.js";
import { act } from "./server.js";
import { place } from "./words.js";

/** `purpose` is "teach" or "check". `nothing` draws what to show when there is no row. */
export function asking(purpose, nothing) {
  const check = purpose === "check";
  let row = null, isSaving = false, canUndo = false;

  async function send(path, body) {
    if (isSaving) return; // a second key was meant for no row that has been shown
    isSaving = true;
    await act(path, { check, ...body });
    isSaving = false;
  }
  const answer = (names) => row && send("answer", { key: row.key, names });
  const undo = () => canUndo && send("undo");

  const choices = picker(answer);
  const where = h("span.place");
  const hint = h("span");
  const text = h("div.text", { tabindex: 0, role: "region", "aria-label": "The row", "aria-live": "polite" });
  const undoButton = h("button", { onclick: undo }, h("kbd", { "aria-hidden": "true" }, "←"), "Undo");
  const skipButton = h("button", { onclick: () => answer(null) }, "Skip", h("kbd", { "aria-hidden": "true" }, "→"));
  const question = h("div.question", {}, h("p.spread.faint", {}, where, hint), text, choices.element);
  const instead = h("div.instead");
  undoButton.ariaKeyShortcuts = "ArrowLeft";
  skipButton.ariaKeyShortcuts = "ArrowRight";

  return {
    element: h("section.card.asking", {}, question, instead,
      h("div.actions", {}, undoButton, skipButton, choices.saving)),
    onkey(event) {
      const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
      const isFree = !choices.input.value && !event.repeat && !event.altKey;
      if (isFree && (isUndo || event.key === "ArrowLeft")) undo();
      else if (isFree && event.key === "ArrowRight") answer(null);
      else if (row) choices.onkey(event);
    },
    update(state, note) {
      const isFirst = !row;
      ({ row, can_undo: canUndo } = state[purpose]);
      undoButton.disabled = !canUndo;
      question.hidden = skipButton.hidden = choices.saving.hidden = !row;
      instead.hidden = Boolean(row);
      if (!row) return redraw(instead, [state.sheet, state.skipped, state.problem], () => nothing(state));
      where.textContent = place(row, state);
      hint.textContent = note;
      redraw(text, row, () => {
        // The box hardly shrinks, so that the classes stay where the mouse is.
        if (!isFirst) text.style.minHeight = `min(${text.offsetHeight}px, 30dvh)`;
        text.scrollTop = 0;
        return texts(row);
      });
      choices.update(state, row, state[purpose]);
      if (isFirst) choices.input.focus();
    },
  };
}
