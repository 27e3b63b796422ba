// Sequences: what customers buy next.

import { answerPanel } from "../answer.js";
import * as controls from "../controls.js";
import { itemSearch } from "../search.js";
import { sliceEditor } from "../slice.js";
import * as state from "../state.js";

const { field, group, select, Slider, toggle } = controls;

export const title = "Sequences";

const GAPS = [[1, "1 day"], ...[3, 7, 14, 30, 90].map((days) => [days, `${days} days`]), [0, "Any time"]];

export function build(source) {
  const stops = controls.supportStops(Math.min(source.size, 2000));
  const hint = "Least share of customers with the sequence";
  const support = new Slider("sequence_support", "Support", hint, stops);
  const confidence = controls.confidenceSlider(support, "Least share that goes on to the next step");
  state.watch(() => (confidence.element.hidden = state.get("show") === "all"));
  return {
    question: [
      group("Thresholds", support.element, confidence.element),
      group(
        "Steps",
        controls.levelChoice(source, source.level.slice(0, 1)),
        itemSearch(source),
        source.dates && field("The next step comes within", select("gap", GAPS, { otherwise: 14 })),
        field("Items in a sequence", select("length", [2, 3, 4].map((n) => [n, String(n)]))),
      ),
      sliceEditor(source, "Slice"),
    ],
    answer: answerPanel({
      support,
      choice: toggle("show", [["rules", "Rules"], ["all", "Sequences"]]),
    }),
  };
}
