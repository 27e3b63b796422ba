// What stands in for an answer: while it loads, when it is empty, and when it fails.

import { h } from "./dom.js";

export const skeleton = (lines = 8) =>
  h(
    "div.skeleton",
    { role: "status", ariaLabel: "Loading" },
    Array.from({ length: lines }, () => h("span")),
    h("p.muted", {}, "Still working. The first question of a kind on a machine compiles its code."),
  );

export const nothing = (title, ...reasons) =>
  h("div.notice", {}, h("h2", {}, title), reasons.flat().map((text) => h("p.muted", {}, text)));

/** A message. Its indented lines are an excerpt, and keep their shape. */
export function failure(message, ...actions) {
  const [first, ...excerpt] = message.split("\n");
  return h(
    "div.failure",
    { role: "alert" },
    h("p", {}, first),
    excerpt.length > 0 && h("pre", {}, excerpt.map((line) => line.replace(/^ {4}/, "")).join("\n")),
    actions,
  );
}
