// Pictures. Plotly's large script is fetched when the first is needed, after the table is up.

import { h } from "./dom.js";
import { draw } from "./shared/chart.js";

let loading;

function plotly() {
  loading ??= new Promise((onload, onerror) => {
    document.head.append(h("script", { src: "plotly.js", onload, onerror }));
  });
  return loading;
}

const latest = new WeakMap();

/** Draws a figure. A click on a mark that stands for a pattern calls `open` with it. */
export async function chart(element, figure, open) {
  latest.set(element, figure);
  await plotly();
  if (latest.get(element) !== figure || !element.isConnected) return;
  element.role = "img";
  element.ariaLabel = `Chart: ${figure.layout.title?.text ?? ""}`;
  await draw(element, figure);
  element.removeAllListeners("plotly_click");
  element.on("plotly_click", ({ points: [point] }) => {
    if (point.customdata?.if) open?.(point.customdata);
  });
}
