// Set up: the text column, the classes and the model. Each change is saved as it is made.

import { classEditor } from "./classes.js";
import { h, link, options, redraw } from "./dom.js";
import { readingControls } from "./reading.js";
import { act, page, watch } from "./server.js";
import { count, duration, gigabytes } from "./words.js";

export function setupView() {
  let about = null;
  const sheet = h("section.card");
  const model = h("section.card");
  const start = h("div.start");
  const past = h("section.card.past");
  const classes = classEditor();
  const fetchAbout = watch("about", (found) => {
    about = found;
    draw(page.state);
  });

  function draw(state) {
    if (!about?.preview) return;
    // A choice that was refused is drawn again as it stands.
    const { columns, layout, sheets, keep_non_answers: keeps } = state;
    redraw(sheet, [about.preview, about.may_lack_header, about.elsewhere, columns, layout, sheets, state.sheet, keeps, state.started, page.refusal], () =>
      [preview(about, state), headerQuestion(about, state), readingControls(state, about.preview), leftOut(about, state)]);
    redraw(model, [about.models, about.readers, state.has_costs, state.columns, state.accurate, page.refusal], () =>
      [models(about, state), readers(about)]);
    redraw(past, [about.projects, state.earlier, state.classes.used.length > 0], () => earlier(about, state));
    redraw(start, [state.ready, state.classes_changed], () => starting(about, state, classes));
  }

  return {
    element: h("div.setup", {}, h("h1.unseen", {}, "Set up"), sheet, classes.element, h("div", {}, past, model, start)),
    leave: classes.flush,
    update(state) {
      fetchAbout(state.table, state.stamp, state.layout, state.sheet, state.has_costs, state.learned == null);
      classes.update(state);
      draw(state);
    },
  };
}

function preview({ preview: { columns, rows, notes }, one_column: canChoose }, state) {
  const isText = (name) => state.columns.includes(name);
  const heading = (name) => h("th", { scope: "col", "data-text": isText(name) }, h("label", {},
    canChoose && h("input", {
      type: "radio", name: "column", checked: isText(name), "data-id": name,
      onchange: () => act("columns", { names: [name] }),
    }),
    h("bdi", {}, name || "(no name)")));
  const cell = (text, i) => h("td", { "data-text": isText(columns[i]) }, h("div", { dir: "auto" }, text));
  return [
    h("div.spread", {}, h("h2", {}, "Which column holds the text?"),
      h("p.faint", {}, [count(state.table.rows, "row"), ...notes].join("; "))),
    h("div.scroll", { tabindex: 0, role: "region", "aria-label": "The first rows" },
      h("table.preview", {}, h("thead", {}, h("tr", {}, columns.map(heading))),
        h("tbody", {}, rows.map((row) => h("tr", {}, row.map(cell)))))),
  ];
}

function headerQuestion({ may_lack_header: mayLack, preview: { header_row: row } }, { layout, started }) {
  const button = (text, number) => h("button", { onclick: () => act("layout", { header_row: number }) }, text);
  if (!row || layout.header_row != null) return null;
  return mayLack
    ? h("div.actions", {}, h("p.doubt", {}, "What is the line in bold?"), button("The header", row), button("A row of data", 0))
    : !started && h("p.faint", {}, "If the line in bold is a row of data, set “Header row” to None, or it gets no label.");
}

function leftOut({ elsewhere }, { sheet, keep_non_answers: keeps }) {
  const box = h("input", { type: "checkbox", checked: keeps, "data-id": "keep", onchange: () => act("choices", { keep_non_answers: !keeps }) });
  return [
    (keeps || sheet?.non_answers > 0) && h("div.kinds", {},
      !keeps && h("p", {}, link("rows?among=non_answers", `${count(sheet.non_answers, "row says", "rows say")} nothing`),
        ", as “n/a” or “-” do. They get no label, and no place in the shares."),
      h("label", {}, box, "Keep the rows that say nothing")),
    elsewhere > 0 && h("p.faint", {}, `The sheet does not have the text of ${count(elsewhere, "labelled row")}. Those labels are kept, and any from Teach still teach.`),
  ];
}

function earlier({ projects }, { earlier: from, classes }) {
  if (from) {
    return [h("h2.breaks", {}, "Started from ", h("bdi", {}, from.folder)),
      h("p.faint", {}, `Its classes and ${count(from.labels, "label")} teach here too.`,
        from.left > 0 && ` ${count(from.left, "more is", "more are")} only in that project: in conflict, set aside, or past the limit.`,
        from.new_topics === 0 && " No new topic was found.")];
  }
  if (classes.used.length || !projects.length) return null;
  const choice = h("select", { "aria-label": "Earlier sheet" }, options(projects.map((name) => [name, name])));
  return [h("h2", {}, "Carry on from an earlier sheet?"), h("p.faint", {}, "You get its classes, and its labels teach here too."),
    h("div.actions", {}, choice, h("button", { onclick: () => act("earlier", { name: choice.value }) }, "Start from it"))];
}

function models({ models }, state) {
  function cost({ download_bytes: download, memory_bytes: memory, seconds }) {
    if (!state.has_costs) return state.columns.length ? "Working out its time…" : "Choose the text to see its time.";
    if (memory == null) return "Its time cannot be worked out in advance.";
    const time = seconds == null ? "" : `The whole sheet in ${duration(seconds)}. `;
    return `${time}Needs ${gigabytes(memory)} of memory${download ? `, and its language model is a download of ${gigabytes(download)}` : ""}.`;
  }
  if (models.length === 1) {
    return [h("h2", {}, "The model"), h("p.breaks", {}, models[0].name),
      h("p.faint", {}, "You chose it in the command. ", cost(models[0]))];
  }
  const choice = (model, i) => h("label.option", {},
    h("input", {
      type: "radio", name: "model", checked: Boolean(i) === state.accurate, "data-id": model.name,
      onchange: () => act("choices", { accurate: Boolean(i) }),
    }),
    h("span", {}, h("strong", {}, i ? "More accurate" : "Quick"), h("span.faint", {}, cost(model))));
  return h("fieldset", {}, h("legend", {}, h("h2", {}, "Which model?")), models.map(choice),
    h("p.faint", {}, "Both run on this computer. You can switch later, and keep your labels."));
}

const ROLES = { model: "Language model", encoder: "Sentence encoder", entailment: "Entailment model" };

const readers = ({ readers: loaded, models: offered }) => loaded && h("ul.faint.breaks", {},
  Object.entries(loaded).filter(([role]) => role !== "model" || offered.length > 1).map(([role, name]) => h("li", {}, `${ROLES[role] ?? role}: ${name}`)));

function starting({ folder }, state, classes) {
  async function go() {
    if ((await classes.acceptProposals()) && (await classes.flush()) && (page.state.ready || (await act("start")))) location.hash = "teach";
  }
  return [
    h("button.primary", { "data-id": "start", onclick: go }, state.ready ? "Back to teaching" : "Start teaching"),
    state.ready && state.classes_changed && h("p.faint", {},
      "The language model does not read the rows again for your new classes. If most have changed, it may do better afresh. ",
      h("button.quiet", { onclick: () => act("start") }, "Read the rows again")),
    h("p.faint.breaks", {}, `Your work is saved as you go, in ${folder}`),
  ];
}
