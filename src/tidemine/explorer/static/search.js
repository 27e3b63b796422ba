// Searching for items. Those that are picked must be in every pattern.

import { Channel } from "./api.js";
import { fill, freshId, h, spaced } from "./dom.js";
import * as state from "./state.js";

export function itemSearch(source) {
  const channel = new Channel("items");
  const list = h("ul.suggestions", { id: freshId(), role: "listbox", hidden: true });
  const chips = h("div.chips");
  let found = [];
  let active = 0;
  let searching;

  const prompt = `Search ${source.taxonomy ? "names" : spaced(source.item)}`;
  const input = h("input", {
    type: "search",
    name: "item",
    role: "combobox",
    autocomplete: "off",
    placeholder: prompt,
    ariaLabel: prompt,
    ariaAutoComplete: "list",
    ariaExpanded: false,
    oninput: () => (searching = search()),
    onclick: () => (searching = search()),
    onblur: close,
    async onkeydown(event) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) {
        event.preventDefault();
        if (list.hidden) searching = search();
        else show((active + step + found.length) % found.length);
      } else if (event.key === "Enter") {
        await searching;
        if (!list.hidden && found.length) pick(found[active]);
      } else if (event.key === "Escape") {
        close();
      }
    },
  });
  input.setAttribute("aria-controls", list.id);

  async function search() {
    const answer = await channel.ask(state.changed({ text: input.value }));
    if (!answer) return;
    found = answer.error ? [] : answer;
    show(0);
  }

  function show(index) {
    active = index;
    const options = found.map((label, at) => {
      const option = { id: `${list.id}-${at}`, role: "option", ariaSelected: at === active };
      return h("li", { ...option, onclick: () => pick(label) }, label);
    });
    fill(list, options.length ? options : h("li.muted", {}, "Nothing has that name"));
    list.hidden = false;
    input.ariaExpanded = true;
    input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
    options[active]?.scrollIntoView({ block: "nearest" });
  }

  function close() {
    channel.cancel();
    list.hidden = true;
    input.ariaExpanded = false;
  }

  function pick(label) {
    input.value = "";
    close();
    state.ask({ item: [...new Set([...state.every("item"), label])] });
  }

  function remove(label) {
    input.focus();
    state.ask({ item: state.every("item").filter((each) => each !== label) });
  }

  list.onmousedown = (event) => event.preventDefault(); // or the input's blur would close it
  state.watch(() => {
    const chip = (label) =>
      h("button.chip", { ariaLabel: `Remove ${label}`, onclick: () => remove(label) }, label);
    fill(chips, state.every("item").map(chip));
  });
  return h("div.search", {}, input, list, chips);
}
