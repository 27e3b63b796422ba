// Counts, sums and averages, from a warehouse's sample.

import { answerPanel } from "../answer.js";
import { field, group, textBox, toggle } from "../controls.js";
import { sliceEditor } from "../slice.js";

export const title = "Estimates";

export function build(source) {
  return {
    question: [
      group(
        "Question",
        field("Counts, sums or averages", textBox("aggregates", { placeholder: "count(*)" })),
        field("For each", textBox("group", { placeholder: "A column or an expression" })),
      ),
      sliceEditor(source, "Slice"),
    ],
    answer: answerPanel({ choice: toggle("show", [["sample", "From the sample"], ["exact", "Exact"]]) }),
  };
}
