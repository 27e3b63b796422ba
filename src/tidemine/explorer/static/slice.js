// Choosing rows: dates, the values of columns, and a condition in SQL.

import { field, group, textBox } from "./controls.js";
import { fill, h, number, spaced } from "./dom.js";
import * as state from "./state.js";

const CONDITION = "Any other condition, in SQL";
const SEARCHABLE = 12;
const PARAMETER = /^(from|to|where|in\..*)$/s;

/** The names in the state that make up a slice. A side of a comparison has a prefix. */
export const sliceNames = (prefix) =>
  state.names().filter((name) => name.startsWith(prefix) && PARAMETER.test(name.slice(prefix.length)));

export function sliceEditor(source, title, prefix = "") {
  const clear = () => state.ask(Object.fromEntries(sliceNames(prefix).map((name) => [name, null])));
  const reset = h("button.link.reset", { onclick: clear, ariaLabel: `Clear ${title}` }, "Clear");
  state.watch(() => (reset.hidden = !sliceNames(prefix).length));
  return group(
    title,
    reset,
    source.dates &&
      h(
        "div.pair",
        {},
        field("From", date(`${prefix}from`, source.dates, 0)),
        field("To", date(`${prefix}to`, source.dates, 1)),
      ),
    h("div.facets", {}, source.facets.map((each) => facet(`${prefix}in.${each.name}`, each))),
    textBox(`${prefix}where`, { placeholder: CONDITION, ariaLabel: CONDITION }),
  );
}

function date(name, [min, max], end) {
  const usual = [min, max][end];
  const input = h("input", {
    type: "date",
    name,
    min,
    max,
    onchange() {
      // While a year is being typed, it passes through 0002 and 0020.
      if (input.value >= "1000") state.ask({ [name]: input.value === usual ? null : input.value });
    },
    onblur() {
      if (!input.value) state.ask({ [name]: null });
      input.value = state.get(name, usual);
    },
  });
  state.watch(() => {
    if (input.value !== state.get(name, usual)) input.value = state.get(name, usual);
  });
  return input;
}

function facet(name, { name: column, values }) {
  const summary = h("span.chosen");
  const list = h("div.values");
  const search = h("input", {
    type: "search",
    placeholder: `Search ${number(values.length)} values`,
    ariaLabel: `Search ${column}`,
    hidden: values.length <= SEARCHABLE,
    oninput: listValues,
  });

  function listValues() {
    const chosen = state.every(name);
    const matching = values.filter((value) => value.toLowerCase().includes(search.value.toLowerCase()));
    const box = (value) => h("input", { type: "checkbox", value, checked: chosen.includes(value) });
    fill(list, matching.map((value) => h("label", {}, box(value), value)));
  }

  list.onchange = ({ target }) => {
    const others = state.every(name).filter((value) => value !== target.value);
    state.ask({ [name]: target.checked ? [...others, target.value] : others });
  };
  state.watch(() => {
    const chosen = state.every(name);
    summary.textContent = chosen.join(", ") || "All";
    summary.classList.toggle("set", chosen.length > 0);
    for (const box of list.querySelectorAll("input")) box.checked = chosen.includes(box.value);
  });
  const head = h("summary", {}, h("span", {}, spaced(column)), summary);
  return h("details.facet", { ontoggle: listValues }, head, search, list);
}
