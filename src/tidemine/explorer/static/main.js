// Starts the page, and switches between its views.

import { Channel } from "./api.js";
import { detailDialog } from "./detail.js";
import { counted, fill, h } from "./dom.js";
import * as state from "./state.js";
import { failure, skeleton } from "./status.js";
import * as compare from "./views/compare.js";
import * as estimates from "./views/estimates.js";
import * as query from "./views/query.js";
import * as rules from "./views/rules.js";
import * as sequences from "./views/sequences.js";
import * as warehouse from "./views/warehouse.js";

const VIEWS = { rules, compare, sequences, estimates, warehouse, query };

/** The parameters that mean something else in each view, and so do not follow to the next. */
const OWN = { show: null, sort: null, order: null, page: null };

const [nav, aside, main] = ["nav", "aside", "main"].map((tag) => document.querySelector(tag));

fill(main, h("section.card", {}, skeleton()));
const source = await new Channel("source").ask();
if (source.error) fill(main, h("section.card", {}, failure(source.error)));
else start();

function start() {
  const size = counted(source.size, source.item ? "basket" : "row");
  const about = [size, source.item && counted(source.items, "item")].filter(Boolean).join(" · ");
  fill(document.getElementById("source"), h("strong", {}, source.name), h("span", {}, about));
  fill(nav, source.views.map(tab));
  detailDialog(source);

  let shown;
  let leave;
  state.watch(() => {
    const name = state.get("view", "rules");
    if (!source.views.includes(name)) return state.set({ view: source.views[0] }, { replace: true });
    source.views.forEach((view, at) => {
      nav.children[at].ariaCurrent = view === name ? "page" : null;
      nav.children[at].href = `?${state.changed({ ...OWN, view })}`;
    });
    if (name === shown) return;
    shown = name;
    leave?.();
    leave = state.scoped(() => show(VIEWS[name]));
  });
}

function tab(view) {
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (view !== state.get("view", "rules")) state.set({ ...OWN, view });
  }
  return h("a", { onclick }, VIEWS[view].title);
}

function show(view) {
  const { question, answer } = view.build(source);
  document.title = `${view.title} · ${source.name} · tidemine`;
  aside.hidden = !question;
  const open = matchMedia("(min-width: 861px)").matches;
  fill(aside, question && h("details", { open }, h("summary", {}, "Filters and thresholds"), question));
  fill(main, answer);
}

matchMedia("(min-width: 861px)").addEventListener("change", ({ matches }) => {
  if (aside.firstChild) aside.firstChild.open = matches;
});
