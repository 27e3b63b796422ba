// One rule or itemset, opened beside the table: its reading, its trend and its split.

import { Channel } from "./api.js";
import { chart } from "./charts.js";
import { field, select } from "./controls.js";
import { fill, h, spaced } from "./dom.js";
import * as state from "./state.js";
import { failure, skeleton } from "./status.js";
import { pattern } from "./table.js";

/** The changes to the state that close it. */
export const DETAIL = { if: null, then: null, period: null, split: null };

export const open = (chosen) => state.set({ if: chosen.if, then: chosen.then });

const PERIODS = ["day", "week", "month", "quarter", "year"];
const DAY = 86_400_000;

export function detailDialog(source) {
  const close = () => state.set({ if: null, then: null });
  const title = h("h2.pattern", { id: "detail-title" });
  const button = h("button.button", { onclick: close, ariaLabel: "Close" }, "✕");
  const reading = h("div.reading");
  const columns = source.facets.map(({ name }) => name);
  const store = columns.find((name) => /store|shop|branch/i.test(name)) ?? columns[0];
  const parts = [
    source.dates && along("period", "Over time, by", PERIODS, usualPeriod(source.dates), "_"),
    store && along("split", "Split by", columns, store),
  ].filter(Boolean);
  const body = h("div.detail", {}, h("div.card-head", {}, title, button), reading, parts);
  const dialog = h("dialog", { onclick: ({ target }) => target === dialog && close() }, body);
  dialog.oncancel = (event) => {
    event.preventDefault();
    close();
  };
  dialog.setAttribute("aria-labelledby", title.id);
  document.body.append(dialog);

  const channel = new Channel("reading");
  let asked;
  state.watch(async () => {
    const [left, right] = [state.every("if"), state.every("then")];
    if (!left.length) {
      asked = null;
      return dialog.close();
    }
    if (!dialog.open) dialog.showModal();
    const query = state.changed({ period: null, split: null });
    if (query !== asked) {
      asked = query;
      fill(title, pattern([left]), right.length > 0 && [h("span.muted", {}, "→"), pattern([right])]);
      fill(reading, skeleton(3));
      for (const part of parts) part.hidden = true;
      const answer = await channel.ask(query);
      if (!answer) return;
      fill(reading, answer.error ? failure(answer.error) : described(answer));
      if (answer.error) return;
    }
    for (const part of parts) part.load(query);
  });
}

function described({ sentences, measures }) {
  const measure = ([name, value]) => h("div", {}, h("dt", {}, spaced(name)), h("dd", {}, value));
  return [h("p", {}, sentences.join(" ")), h("dl", {}, Object.entries(measures).map(measure))];
}

function usualPeriod([first, last]) {
  const days = (Date.parse(last) - Date.parse(first)) / DAY;
  return days <= 45 ? "day" : days <= 400 ? "week" : "month";
}

/** A picture of the pattern along one of `choices`, which the parameter `name` picks. The `mark` of a
 * period tells it from a column of the same name. */
function along(name, label, choices, otherwise, mark = "") {
  const channel = new Channel("trend");
  const options = choices.map((choice) => [choice, spaced(choice)]);
  const change = (changes) => state.set(changes, { replace: true });
  const place = h("div");
  const key = h("small", {}, "The dotted line is the whole slice.");
  const head = h("div.along", {}, field(label, select(name, options, { otherwise, change })), key);
  const element = h("section", {}, head, place);
  let asked;
  element.load = async (pattern) => {
    const query = `${pattern}&${new URLSearchParams({ by: mark + state.get(name, otherwise) })}`;
    if (query === asked && !element.hidden) return;
    asked = query;
    element.hidden = false;
    fill(place, skeleton(5));
    const answer = await channel.ask(query);
    if (answer?.error) fill(place, failure(answer.error));
    else if (answer) chart(fill(place, h("div.chart")).firstChild, answer);
  };
  return element;
}
