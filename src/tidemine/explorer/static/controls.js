// Controls, each bound to one parameter of the state.

import { freshId, h, spaced } from "./dom.js";
import * as state from "./state.js";

export const group = (title, ...children) =>
  h("fieldset", {}, h("legend", {}, title), children);

export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

/** A list to choose from. `options` are pairs of a value and its label. */
export function select(name, options, { otherwise = options[0][0], change = state.ask } = {}) {
  const element = h(
    "select",
    { name, onchange: () => change({ [name]: element.value }) },
    options.map(([value, label]) => h("option", { value }, label)),
  );
  state.watch(() => (element.value = state.get(name, otherwise)));
  return element;
}

/** A box for a line of SQL. */
export function textBox(name, properties) {
  const onchange = () => state.ask({ [name]: input.value.trim() });
  const plain = { type: "text", spellcheck: false, autocomplete: "off" };
  const input = h("input.code", { ...plain, ...properties, name, onchange });
  state.watch(() => (input.value = state.get(name)));
  return input;
}

/** Buttons of which one is down. The first option is the default. */
export function toggle(name, options) {
  const choose = (value) => state.ask({ [name]: value, sort: null, order: null });
  const buttons = options.map(([value, label], index) =>
    h("button", { onclick: () => choose(index ? value : null) }, label),
  );
  state.watch(() => {
    const chosen = state.get(name, options[0][0]);
    buttons.forEach((button, index) => (button.ariaPressed = options[index][0] === chosen));
  });
  return h("div.toggle", { role: "group", ariaLabel: "Rows to show" }, buttons);
}

/** A percentage: a slider over round `stops`, and a box for any other value. */
export class Slider {
  #shown;

  constructor(name, label, hint, stops, { otherwise = "", along = () => ({}) } = {}) {
    const id = freshId();
    const change = (value, options) => state.ask({ ...along(), [name]: value }, options);
    let dragging = false;
    const range = h("input", {
      id,
      name,
      type: "range",
      max: stops.length - 1,
      oninput() {
        change(String(stops[range.value]), { replace: dragging });
        dragging = true;
      },
      onchange: () => (dragging = false),
    });
    const box = h("input", {
      type: "text",
      inputMode: "decimal",
      placeholder: "auto",
      ariaLabel: `${label} in percent`,
      onchange: () => change(box.value.replace("%", "").replace(",", ".").trim()),
    });
    this.name = name;
    this.#shown = (value) => {
      const distances = stops.map((stop) => Math.abs(stop - Number(value)));
      if (value !== "") range.value = distances.indexOf(Math.min(...distances));
      range.ariaValueText = `${value} percent`;
      box.value = this.value = value;
    };
    state.watch(() => this.#shown(state.get(name, otherwise)));
    const head = h("div", {}, h("label", { htmlFor: id }, label), h("span", {}, box, "%"));
    this.element = h("div.slider", {}, head, range, h("small", {}, hint));
  }

  /** Shows the value that the library chose, as long as the user has chosen none. */
  suggest(value) {
    if (!state.get(this.name)) this.#shown(value);
  }
}

/** Round supports in percent, from the one that two of `total` reach. */
export function supportStops(total) {
  const stops = [1e-4, 1e-3, 0.01, 0.1, 1, 10].flatMap((scale) =>
    [1, 1.5, 2, 3, 5, 7].map((digit) => Number((digit * scale).toPrecision(2))),
  );
  return stops.filter((stop) => stop >= Math.min(200 / total, 10));
}

/** Moving it fixes the support, which the library would otherwise choose anew. */
export function confidenceSlider(support, hint) {
  const stops = Array.from({ length: 21 }, (_, step) => 5 * step);
  const along = () => ({ [support.name]: support.value });
  return new Slider("confidence", "Confidence", hint, stops, { otherwise: "10", along });
}

/** The level of a taxonomy, if there is a choice. `usual` is the one until the user chooses. */
export function levelChoice({ levels }, usual) {
  if (levels.length < 2) return null;
  const options = levels.map((level) => [level, spaced(level)]);
  if (usual.length > 1) options.unshift(["", usual.length < levels.length ? usual.join(", ") : "All levels"]);
  const stale = { item: null, support: null, change_support: null, sequence_support: null };
  const change = (level) => state.ask({ ...stale, ...level });
  return field("Level", select("level", options, { otherwise: usual.length > 1 ? "" : usual[0], change }));
}

export const sizeLimit = (label) =>
  field(label, select("size", [["", "Any number"], ...[2, 3, 4, 5].map((n) => [n, `Up to ${n}`])]));
