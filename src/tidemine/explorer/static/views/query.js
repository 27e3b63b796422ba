// A statement of the user's own.

import { answerPanel } from "../answer.js";
import { h } from "../dom.js";
import * as state from "../state.js";

export const title = "Query";

const examples = ({ origin, taxonomy }, from = [origin, taxonomy].filter(Boolean).join("\n")) => ({
  "Strongest rules": `MINE RULES FROM ${from}\nHAVING confidence >= 30%\nORDER BY lift DESC LIMIT 20`,
  "Commonest pairs": `MINE ITEMSETS FROM ${from}\nHAVING SIZE(items) = 2\nUSING top = 20`,
  "As Python": `EXPLAIN MINE RULES FROM ${from}\nHAVING support >= 1% AND lift > 2`,
});

export function build(source) {
  const run = (statement) => state.ask({ statement });
  const editor = h("textarea.code", {
    name: "statement",
    rows: 6,
    maxLength: 100_000,
    spellcheck: false,
    ariaLabel: "Statement",
    onkeydown(event) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run(editor.value);
    },
  });
  let shown;
  state.watch(() => {
    const statement = state.get("statement", Object.values(examples(source))[0]);
    if (statement !== shown) editor.value = shown = statement;
  });
  const tries = Object.entries(examples(source)).map(([label, statement]) =>
    h("button.link", { onclick: () => run(statement) }, label),
  );
  const button = h("button.button.primary", { onclick: () => run(editor.value) }, "Run");
  const card = h(
    "section.card.editor",
    {},
    h("div.card-head", {}, h("h2", {}, "Ask in the MINE language"), h("div.actions", {}, tries)),
    editor,
    h("div.card-head", {}, h("span.muted", {}, "Ctrl+Enter runs it. It reads only this source."), button),
  );
  return { answer: h("div.stack", {}, card, answerPanel({ typed: true })) };
}
