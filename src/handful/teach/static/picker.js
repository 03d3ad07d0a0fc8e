// Choosing a row's classes: by number, by typing part of a name, by arrows, or by a click.

import { h, listed, redraw } from "./dom.js";
import { act } from "./server.js";
import { count, percent } from "./words.js";

const KEYS = 9;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase();

/** `save` is given the chosen names. */
export function picker(save) {
  let key, classes = [], several = false, probabilities = null;
  let ranking = null; // fixed for a row, so that no number changes its meaning under the finger
  let chosen = new Set(), active = -1, options = [];

  const input = h("input", {
    type: "text", role: "combobox", "aria-label": "Find a class", "aria-controls": "choices",
    "aria-expanded": "true", "aria-autocomplete": "list", autocomplete: "off", spellcheck: "false",
    dir: "auto", placeholder: "Press a number, or type to find or add a class",
    oninput() {
      active = input.value.trim() && matches().length ? 0 : -1;
      draw();
    },
  });
  const list = h("ul.choices", { id: "choices", role: "listbox", "aria-label": "Classes" });
  const summary = h("p.faint", { "aria-live": "polite" });
  const done = h("button.primary", { onclick: () => save([...chosen]) });

  function matches() {
    const words = plain(input.value).split(/\s+/).filter(Boolean);
    const rank = (c) => (words.length && plain(c.name).startsWith(words.join(" ")) ? -2 : 0)
      - (ranking?.[c.name] ?? 0);
    return classes
      .filter((c) => words.every((word) => plain(c.name).includes(word)))
      .sort((a, b) => rank(a) - rank(b));
  }

  function draw() {
    const typed = input.value.trim();
    options = matches();
    if (typed && !options.some((c) => plain(c.name) === plain(typed))) {
      options.push({ name: typed, isNew: true });
    }
    redraw(list, [options, probabilities, [...chosen], active, typed], () => options.map(option));
    list.ariaMultiSelectable = several;
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `choice-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
    summary.hidden = done.hidden = !several;
    redraw(summary, [...chosen], () => listed([...chosen]));
    redraw(done, chosen.size, () =>
      [chosen.size ? `Save ${count(chosen.size, "label")}` : "None apply", h("kbd", {}, "Enter")]);
  }

  function option(c, i) {
    const p = c.isNew ? null : probabilities?.[c.name];
    const isLikely = p != null && (several ? p >= 0.5 : p === Math.max(...Object.values(probabilities)));
    const attributes = {
      id: `choice-${i}`, role: "option", "aria-selected": `${chosen.has(c.name)}`,
      "data-active": i === active, "data-likely": isLikely,
      onmousedown: (event) => event.preventDefault(), onclick: () => choose(c),
    };
    return h("li", attributes,
      i < KEYS && !input.value ? h("kbd", {}, i + 1) : h("span"),
      h("span.name", {}, c.isNew && "Add the class ", h("bdi", {}, c.name),
        c.description && h("bdi.description", {}, c.description)),
      p != null && [h("span.meter", { "--value": p }), h("span.figure", {}, percent(p))]);
  }

  async function choose({ name, isNew }) {
    if (isNew) name = name.replace(/\s+/g, " ");
    if (isNew && !(await act("classes/add", { name }))) return;
    input.value = "";
    active = -1;
    if (!several) save([name]);
    else if (!chosen.delete(name)) chosen.add(name);
    draw();
  }

  /** Returns whether the key was used. */
  function press({ key, repeat, target }) {
    if (key === "ArrowDown" || key === "ArrowUp") {
      if (target.matches(".text")) return false; // a long row is being scrolled
      active = Math.max(-1, Math.min(options.length - 1, active + (key === "ArrowDown" ? 1 : -1)));
      input.focus();
    } else if (key === "Escape" && input.value) {
      input.value = "";
      active = -1;
    } else if (/^[1-9]$/.test(key) && !input.value) {
      if (!repeat && options[key - 1]) choose(options[key - 1]);
    } else if (key === "Enter" && !target.matches("a, button")) {
      if (!repeat && options[active]) choose(options[active]);
      else if (!repeat && several && !input.value) save([...chosen]);
    } else {
      if (key.length === 1 && key !== " ") input.focus(); // the letter then goes there
      return false;
    }
    draw();
    return true;
  }

  return {
    element: h("div.picker", {}, input, list),
    saving: h("div.actions.saving", {}, summary, done),
    input,
    onkey(event) {
      const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing);
      if (isPlain && press(event)) event.preventDefault();
    },
    update(state, row, given = {}) {
      if (row.key !== key) {
        [key, ranking, chosen, active, input.value] = [row.key, null, new Set(given.names), -1, ""];
        list.scrollTop = 0;
      }
      [classes, several, probabilities] = [state.classes.used, state.several, given.probabilities];
      chosen = new Set([...chosen].filter((name) => classes.some((c) => c.name === name)));
      if (classes.length > KEYS && !input.value && active < 0 && !chosen.size) ranking ??= probabilities;
      draw();
    },
  };
}
