// The answer to a view's question: its heading, table, pictures and statement.

import { Channel } from "./api.js";
import { chart } from "./charts.js";
import { counted, fill, h, number } from "./dom.js";
import { DETAIL, open } from "./detail.js";
import * as state from "./state.js";
import { failure, nothing, skeleton } from "./status.js";
import { pager, table } from "./table.js";

/** Milliseconds of calm before the pictures are drawn, so that they never hold up a slider. */
const CALM = 250;

/** Pictures that stand side by side are stretched to one height, up to this. */
const TALLEST = 620;

/** `support` is the view's slider; `choice` its toggle; `typed` says that the user wrote the statement. */
export function answerPanel({ support, choice, typed = false }) {
  const [tables, figures] = [new Channel("table"), new Channel("figures")];
  const title = h("h1", {}, "Mining…");
  const facts = h("p.muted.facts");
  const rows = h("div.rows", {}, skeleton());
  const notes = h("div.notes");
  const foot = pager();
  const download = h("a.button", { download: "", hidden: true });
  const charts = h("div.charts");
  const statement = h("pre.code");
  const spoken = h("section.card.statement", { hidden: true }, statementHead(statement), statement);
  const heading = h("div", { role: "status" }, title, facts);
  const head = h("div.card-head", {}, heading, h("div.actions", {}, choice, download));
  const card = h("section.card.answer", {}, head, rows, h("div.card-foot", {}, notes, foot));
  const element = h("div.stack", {}, card, charts, spoken);
  let asked;
  let timer;

  async function load(query) {
    asked = query;
    clearTimeout(timer);
    figures.cancel();
    element.ariaBusy = charts.ariaBusy = true;
    const answer = await tables.ask(query);
    if (!answer) return;
    element.ariaBusy = false;
    const isFull = answer.total > 0;
    download.hidden = charts.hidden = foot.hidden = !isFull;
    spoken.hidden = typed || !answer.statement;
    fill(statement, answer.statement);
    fill(notes);
    fill(facts);
    if (answer.error) showFailure(answer);
    else if (answer.plan) showPlan(answer);
    else showRows(answer, query);
    if (isFull) timer = setTimeout(() => drawCharts(query), CALM);
  }

  function showFailure({ error, retry, support: usable }) {
    const action = (label, onclick) => h("button.button.primary", { onclick }, label);
    fill(title, usable ? "Too many patterns" : "No answer");
    const use = usable && action(`Use ${usable}%`, () => state.ask({ [support.name]: usable }));
    fill(rows, failure(error, use, retry && action("Try again", () => load(asked))));
  }

  function showPlan({ plan }) {
    fill(title, "The same in Python");
    fill(rows, h("pre.code.plan", {}, plan));
  }

  function showRows(answer, query) {
    support?.suggest(answer.support);
    fill(title, answer.title);
    fill(facts, [...answer.facts, `${number(answer.milliseconds)} ms`].join(" · "));
    if (!answer.total) return fill(rows, nothing("Nothing to show", answer.notes));
    fill(rows, table(answer, { sortable: !typed, open: !typed && open }));
    fill(notes, answer.notes.map((note) => h("p", {}, note)));
    fill(download, `Download ${counted(answer.total, "row")}`).href = `api/csv?${query}`;
    foot.show(answer);
    charts.dataset.kind = answer.kind;
  }

  async function drawCharts(query) {
    if (!element.isConnected) return;
    const isStacked = matchMedia("(max-width: 1100px)").matches;
    const width = Math.round(element.clientWidth * (isStacked ? 1 : 0.59));
    const answer = await figures.ask(`${query}&width=${width}`);
    if (!answer) return;
    if (answer.error) fill(charts, h("section.card", {}, failure(answer.error)));
    else {
      if (charts.querySelectorAll(".chart").length !== answer.length) {
        fill(charts, answer.map(() => h("section.card", {}, h("div.chart"))));
      }
      const tallest = Math.min(Math.max(...answer.map(({ layout }) => layout.height)), TALLEST);
      for (const { layout } of isStacked ? [] : answer) layout.height = Math.max(layout.height, tallest);
      const places = charts.querySelectorAll(".chart");
      await Promise.all(answer.map((figure, at) => chart(places[at], figure, !typed && open)));
    }
    if (query === asked) charts.ariaBusy = false;
  }

  foot.hidden = charts.hidden = true;
  state.watch(() => {
    const query = state.changed(DETAIL);
    element.hidden = typed && !state.get("statement");
    if (query !== asked && !element.hidden) load(query);
  });
  return element;
}

function statementHead(statement) {
  const copy = h("button.button", {}, "Copy");
  copy.onclick = async () => {
    await navigator.clipboard.writeText(statement.textContent);
    fill(copy, "Copied");
    setTimeout(() => fill(copy, "Copy"), 1500);
  };
  const onclick = () => state.ask({ view: "query", statement: statement.textContent });
  const actions = h("div.actions", {}, h("button.button", { onclick }, "Edit"), copy);
  return h("div.card-head", {}, h("h2", {}, "The statement for this view"), actions);
}
