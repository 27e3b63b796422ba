// Rules: who buys this also buys that.

import { answerPanel } from "../answer.js";
import * as controls from "../controls.js";
import { itemSearch } from "../search.js";
import { sliceEditor } from "../slice.js";

const { field, group, select, Slider, toggle } = controls;

export const title = "Rules";

const SIDES = [
  ["either", "Either side"],
  ["left", "The left: what it leads to"],
  ["right", "The right: what leads to it"],
];

export function build(source) {
  const stops = controls.supportStops(source.size);
  const support = new Slider("support", "Support", "Least share of baskets with the whole rule", stops);
  const confidence = controls.confidenceSlider(support, "Least share that also has the right side");
  return {
    question: [
      group("Thresholds", support.element, confidence.element),
      group(
        "Items",
        controls.levelChoice(source, source.level),
        itemSearch(source),
        field("Picked items stand on", select("side", SIDES)),
        controls.sizeLimit("Items in a rule"),
      ),
      sliceEditor(source, "Slice"),
    ],
    answer: answerPanel({
      support,
      choice: toggle("show", [["highlights", "Highlights"], ["all", "All rules"]]),
    }),
  };
}
