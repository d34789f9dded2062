import { call, follow } from "./api.js";
import { colour, draw, level } from "./chart.js";
import { badge, byId, element, generationLink, showFacts, showTable, showText, showWarnings } from "./dom.js";
import { bounds, count, duration, elo, moment, percent, signed, sum } from "./format.js";

const number = parseInt(new URLSearchParams(location.search).get("n")) || 0;

function conditions({ nodes, seconds, increment }) {
  if (increment !== null) return `${seconds}+${increment} s`;
  return nodes ? `${nodes} nodes` : `${1000 * seconds} ms a move`;
}

function showIdentity({ generation, gate }) {
  byId("heading").replaceChildren(`Generation ${number} `, number ? badge(generation.verdict) : "");
  const button = (href, text) => element("a", { className: "button", href }, text);
  byId("links").replaceChildren(
    generation.sha256 ? button(`nets/generation/${number}`, "Download") : "",
    gate ? button(`games?n=${number}`, "Games") : "",
    generation.sha256 || !number ? button(`play?n=${number}`, "Play it") : "",
  );
  showFacts("facts", {
    Architecture: generation.arch,
    Parent: generationLink(generation.parent),
    Rating: elo(generation.rating, generation.rating_error),
    Origin: `${generation.origin}, ${moment(generation.created)}`,
    Note: generation.note,
    "SHA-256": generation.sha256 && element("code", {}, generation.sha256),
  });
}

function showGate({ generation, gate: { match, estimate }, llr_bounds: [lower, upper] }) {
  const path = [[0, 0], ...match.llr_path];
  draw("llr", () => ({
    traces: [{
      x: path.map(([pairs]) => pairs), y: path.map(([, llr]) => llr),
      mode: "lines", line: { color: colour("accent") },
    }],
    x: { title: "pairs", rangemode: "nonnegative" },
    y: { title: "LLR", range: [lower - 1, upper + 1] },
    shapes: [level(upper, "good", "promote"), level(lower, "bad", "reject")],
  }));
  showText("result", [
    `LLR: ${signed(generation.llr, 2)} (${lower.toFixed(2)}, ${upper.toFixed(2)}) ${bounds(generation.bounds)}`,
    `Total: ${2 * sum(match.ptnml)} of at most ${2 * match.max_pairs} games, ${conditions(match)}`,
    estimate ? `Elo: ${elo(estimate.elo, estimate.elo_error)}, LOS ${percent(estimate.los)} (a gate overstates)` : "",
  ].join("\n"));
  const cells = match.ptnml.map((pairs, halves) => [`${halves / 2}–${2 - halves / 2}`, () => pairs]);
  showTable("pairs", [match], { Score: () => "Pairs", ...Object.fromEntries(cells) });
}

function showTraining({ generation, training }) {
  const curve = (name, losses, hue) => ({
    name, x: losses.map((_, epoch) => epoch + 1), y: losses, mode: "lines+markers", line: { color: colour(hue) },
  });
  draw("losses", () => ({
    traces: [
      curve("training", training.training_losses, "accent"),
      curve("validation", training.validation_losses, "warn"),
    ],
    x: { title: "epoch", dtick: Math.ceil(training.epochs / 10) },
    y: { title: "loss", tickformat: ".3~r" },
  }));
  showFacts("recipe", {
    Window: `${count(training.window_positions)} positions, units ${training.first_unit} to ${training.last_unit}`,
    Epochs: training.epochs.toFixed(1),
    "Learning rate": training.learning_rate,
    Device: `${generation.device}, ${duration(training.cpu_seconds)} of CPU time`,
  });
}

function show(report) {
  byId("gate").hidden = !report.gate;
  byId("training").hidden = byId("data").hidden = !report.training;
  byId("rating").hidden = !report.rating_matches.length;
  showIdentity(report);
  showWarnings(report.regressions);
  if (report.gate) showGate(report);
  if (report.training) showTraining(report);
  showTable("matches", report.rating_matches, {
    Opponent: ({ match }) => match.anchor ?? generationLink(match.opponent),
    Elo: ({ estimate }) => estimate && elo(estimate.elo, estimate.elo_error),
    Pairs: ({ match }) => sum(match.ptnml),
    At: ({ match }) => conditions(match),
  });
  showTable("sources", report.data, {
    "Played by": (source) => generationLink(source.player),
    Nodes: (source) => source.nodes,
    Games: (source) => count(source.games),
    Positions: (source) => count(source.positions),
  });
}

follow(async ({ state, latest_generation: latest }, isNewRevision) => {
  const isPlaying = latest.number === number && ["gating", "rating"].includes(state);
  if (isNewRevision || isPlaying) show(await call(`api/generations/${number}`));
});
