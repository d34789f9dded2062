// Plotly, in the page's colours.

const drawn = new Map();

export const colour = (name) => {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return hex.length === 4 ? hex.replace(/\w/g, "$&$&") : hex;
};

// Plotly reads a little HTML in its labels.
export const asText = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export const level = (y, name, text = "") => ({
  type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y,
  line: { color: colour(name), width: 1, dash: "dash" },
  label: { text: asText(text), textposition: "start", font: { color: colour(name), size: 12 } },
});

// `describe` returns { traces, x, y, shapes }. It is called again when the colours change.
export function draw(id, describe) {
  drawn.set(id, describe);
  const { traces, x, y, shapes = [] } = describe();
  const axis = ({ title, ...rest }) => ({
    title: { text: title, standoff: 8 }, gridcolor: colour("line"), zerolinecolor: colour("line"),
    automargin: true, fixedrange: true, ...rest,
  });
  const layout = {
    xaxis: axis(x), yaxis: axis(y), shapes,
    margin: { l: 10, r: 10, t: 20, b: 10 },
    paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    font: { color: colour("muted"), family: "system-ui, sans-serif" },
    showlegend: traces.some((trace) => trace.name),
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
  };
  return Plotly.react(id, traces, layout, { displayModeBar: false, responsive: true });
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  drawn.forEach((describe, id) => draw(id, describe));
});
