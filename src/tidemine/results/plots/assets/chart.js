// Draws a Plotly figure in the page's own colours, and again when they change.

const drawn = new Map();

export function draw(element, figure) {
  for (const each of drawn.keys()) {
    if (!each.isConnected) erase(each);
  }
  drawn.set(element, figure);
  const layout = { ...structuredClone(figure.layout), template: template() };
  const options = { responsive: true, displayModeBar: false };
  element.style.height = `${layout.height}px`;
  return Plotly.react(element, figure.data, layout, options);
}

function erase(element) {
  drawn.delete(element);
  Plotly.purge(element);
}

function template() {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const axis = { gridcolor: colour("line"), linecolor: colour("line"), automargin: true };
  const text = { textfont: { color: colour("text") } };
  return {
    data: { scatter: [text], sankey: [text] },
    layout: {
      font: { family: style.getPropertyValue("--sans"), size: 12, color: colour("muted") },
      paper_bgcolor: "rgba(0, 0, 0, 0)",
      plot_bgcolor: "rgba(0, 0, 0, 0)",
      hoverlabel: {
        bgcolor: colour("card"),
        bordercolor: colour("muted"),
        font: { family: style.getPropertyValue("--sans"), color: colour("text") },
      },
      annotationdefaults: { bgcolor: colour("card"), font: { color: colour("text") } },
      xaxis: axis,
      yaxis: axis,
    },
  };
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const [element, figure] of [...drawn]) {
    if (element.isConnected) draw(element, figure);
  }
});
