// Two slices, and the patterns that differ between them.

import { answerPanel } from "../answer.js";
import { field, group, levelChoice, select, sizeLimit, Slider, supportStops, toggle } from "../controls.js";
import { itemSearch } from "../search.js";
import { sliceEditor, sliceNames } from "../slice.js";
import * as state from "../state.js";

export const title = "Compare";

const DAY = 86_400_000;

const TESTS = [
  ["rows", "Each pattern"],
  ["whole", "Also the sides as a whole (slower)"],
];

export function build(source) {
  if (!sliceNames("a.").length && !sliceNames("b.").length) {
    state.set(firstSides(source), { replace: true });
  }
  const hint = "Least share of baskets, on either side";
  const support = new Slider("change_support", "Support", hint, supportStops(source.size / 2));
  return {
    question: [
      sliceEditor(source, "Side a", "a."),
      sliceEditor(source, "Side b", "b."),
      group(
        "Patterns",
        support.element,
        levelChoice(source, source.level.slice(0, 1)),
        itemSearch(source),
        sizeLimit("Items in a pattern"),
        field("Test", select("test", TESTS)),
      ),
    ],
    answer: answerPanel({
      support,
      choice: toggle("show", [["unexplained", "Root changes"], ["all", "All changes"]]),
    }),
  };
}

/** Something to start from: the two halves of the time, or else two values of a column. */
function firstSides({ dates, facets }) {
  if (dates && dates[0] !== dates[1]) {
    const middle = (Date.parse(dates[0]) + Date.parse(dates[1])) / 2;
    const day = (time) => new Date(time).toISOString().slice(0, 10);
    return { "a.to": day(middle), "b.from": day(middle + DAY) };
  }
  if (!facets.length) return {};
  const { name, values } = facets[0];
  return { [`a.in.${name}`]: values[0], [`b.in.${name}`]: values[1] };
}
