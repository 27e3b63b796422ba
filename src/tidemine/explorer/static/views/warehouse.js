// What a warehouse holds: its blocks, and the models that it keeps up to date.

import { Channel } from "../api.js";
import { chart } from "../charts.js";
import { counted, fill, h } from "../dom.js";
import * as state from "../state.js";
import { failure, nothing, skeleton } from "../status.js";
import { pager, table } from "../table.js";

export const title = "Warehouse";

export function build() {
  const channel = new Channel("warehouse");
  const heading = h("h1", {}, "Blocks");
  const sizes = h("div.chart");
  const rows = h("div.rows", {}, skeleton());
  const foot = pager();
  const models = modelsCard();
  let asked;

  state.watch(async () => {
    const query = state.changed({ model: null });
    if (query === asked) return;
    asked = query;
    const answer = await channel.ask(query);
    if (!answer) return;
    if (answer.error) return fill(rows, failure(answer.error));
    const { blocks } = answer;
    fill(heading, counted(blocks.total, "block"));
    fill(rows, blocks.total ? table(blocks) : nothing("No data yet", "Add some with tidemine append."));
    foot.show(blocks);
    sizes.hidden = !blocks.total;
    if (blocks.total) chart(sizes, answer.figure);
    models.show(answer.models);
  });

  foot.hidden = true;
  const head = h("div.card-head", {}, heading);
  const blocks = h("section.card", {}, head, sizes, rows, h("div.card-foot", {}, foot));
  return { answer: h("div.stack", {}, blocks, models) };
}

function modelsCard() {
  const channel = new Channel("model");
  const tabs = h("div.toggle", { role: "group", ariaLabel: "Model" });
  const body = h("div.model");
  const head = h("div.card-head", {}, h("h2", {}, "Tracked models"), tabs);
  const card = h("section.card", { hidden: true }, head, body);
  let models = [];
  let asked;

  async function load() {
    const model = models.find(({ name }) => name === state.get("model")) ?? models[0];
    if (!model || model.name === asked) return;
    asked = model.name;
    const tab = ({ name }) =>
      h("button", { name, ariaPressed: name === asked, onclick: () => state.set({ model: name }) }, name);
    fill(tabs, models.map(tab));
    const about = h("p.muted.code.about", {}, model.about);
    fill(body, about, skeleton(5));
    const answer = await channel.ask(new URLSearchParams({ model: model.name }));
    if (!answer) return;
    const picture = answer.figure && h("div.chart");
    fill(
      body,
      about,
      answer.error && failure(answer.error),
      answer.title && h("p.about", {}, answer.title),
      answer.text && h("pre.code.plan", {}, answer.text),
      h("div.beside", {}, answer.table?.rows.length > 0 && table(answer.table), picture),
    );
    if (picture) chart(picture, answer.figure);
  }

  card.show = (listed) => {
    models = listed;
    card.hidden = false;
    tabs.hidden = !models.length;
    if (models.length) load();
    else fill(body, nothing("No model is tracked", "tidemine track keeps one up to date with every append."));
  };
  state.watch(load);
  return card;
}
