// A page of rows. The server sorts and pages, so the size of the whole answer does not matter here.

import { select } from "./controls.js";
import { h, number, spaced } from "./dom.js";
import * as state from "./state.js";

const PAGE_SIZES = [12, 25, 50, 100];

const LABELS = { antecedent: "if", consequent: "then", q_value: "q-value" };

/** The columns that a phone leaves to the opened row. */
const MINOR = /^(count.*|support|adjusted_lift|customers|stands_for|q_value)$/;

const MEANINGS = {
  count: "How many hold the whole pattern",
  support: "The share that holds the whole pattern",
  confidence: "Of those with the left side, the share that has the right side too",
  lift: "Confidence over the right side's own share: 1 means no link",
  adjusted_lift: "Lift once the size of the baskets is allowed for",
  customers: "The distinct customers behind the rule",
  stands_for: "The near-duplicate rules that this one stands for",
  ratio: "Support in b over support in a",
  q_value: "The false discovery rate at which this counts as a change",
  median_gap: "The usual time between the two sides",
};

/** A pattern's steps, each a list of names. */
export const pattern = (steps) =>
  steps.map((step, index) => [
    index > 0 && h("span.muted", { ariaLabel: "then" }, "›"),
    step.map((name) => h("span.item", {}, name)),
  ]);

export function table({ columns, rows, patterns, order }, { sortable = false, open } = {}) {
  function line(cells, row) {
    const opens = open && patterns;
    const content = (cell, at) => {
      if (columns[at].kind !== "pattern") return cell;
      if (at > 0 || !opens) return h("div.pattern", {}, pattern(cell));
      return h("button.pattern", { name: `row-${row}`, ariaHasPopup: "dialog" }, pattern(cell));
    };
    const each = cells.map((cell, at) => h(`td.${classOf(columns[at])}`, {}, content(cell, at)));
    return opens ? h("tr.opens", { onclick: () => open(patterns[row]) }, each) : h("tr", {}, each);
  }
  const head = h("thead", {}, h("tr", {}, columns.map((each) => header(each, sortable, order))));
  return h("div.scroll", {}, h("table", {}, head, h("tbody", { onkeydown: move }, rows.map(line))));
}

function classOf({ name, kind }) {
  if (kind === "number") return MINOR.test(name) ? "number.minor" : "number";
  return name === "consequent" ? "text.then" : "text";
}

function header(column, sortable, sorted) {
  const { name, kind } = column;
  const label = LABELS[name] ?? spaced(name);
  const order = sorted?.[0] === name && (sorted[1] ? "DESC" : "ASC");
  const usual = kind === "number" && name !== "q_value" ? "DESC" : "ASC";
  const next = order ? { DESC: "ASC", ASC: "DESC" }[order] : usual;
  const sort = () => state.ask({ sort: name, order: next });
  const ariaSort = sortable && order ? { DESC: "descending", ASC: "ascending" }[order] : null;
  return h(
    `th.${classOf(column)}`,
    { scope: "col", title: MEANINGS[name] ?? "", ariaSort },
    sortable ? h("button", { name: `sort-${name}`, onclick: sort }, label) : label,
  );
}

function move(event) {
  const way = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const next = way && event.target.closest("tr")[way]?.querySelector("button");
  if (next) {
    event.preventDefault();
    next.focus();
  }
}

/** The foot of a table. Its `show` takes each new page. */
export function pager() {
  const range = h("span.muted");
  let page = 1;
  const turn = (step, label, arrow) => {
    const onclick = () => button.ariaDisabled !== "true" && state.set({ page: page + step });
    const button = h("button.button", { ariaLabel: label, onclick }, arrow);
    return button;
  };
  const [back, on] = [turn(-1, "Previous page", "←"), turn(1, "Next page", "→")];
  const size = select("rows", PAGE_SIZES.map((rows) => [rows, `${rows} rows`]));
  size.ariaLabel = "Rows on a page";
  const element = h("div.pager", {}, size, range, back, on);
  element.show = ({ first, rows, total }) => {
    page = first / Number(state.get("rows", PAGE_SIZES[0])) + 1;
    range.textContent = `${number(first + 1)}–${number(first + rows.length)} of ${number(total)}`;
    back.ariaDisabled = first === 0;
    on.ariaDisabled = first + rows.length >= total;
    back.hidden = on.hidden = range.hidden = rows.length === total;
    element.hidden = total === 0;
  };
  return element;
}
