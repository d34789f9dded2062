import { call, follow, on } from "./api.js";
import { colour, draw, level } from "./chart.js";
import { badge, byId, generationLink, showFacts, showTable, showText, showWarnings } from "./dom.js";
import { bounds, count, duration, elo, percent, signed, sum } from "./format.js";

const PAGE = 50;
const AXES = {
  number: ["generation", (generation) => generation.number],
  cpu: ["CPU-hours", (generation) => generation.cpu_seconds / 3600],
  positions: ["positions", (generation) => generation.positions],
};
let status;
let rowsShown = PAGE;

function showNow(summary) {
  const { state, task, reason, progress, seconds_left: left } = summary;
  const doing = task ?? [state, reason].filter(Boolean).join(": ");
  showText("doing", doing[0].toUpperCase() + doing.slice(1));
  byId("progress").hidden = !task;
  if (progress === null) byId("progress").removeAttribute("value");
  else byId("progress").value = progress;
  showText("time-left", left === null ? "" : `${percent(progress)}, about ${duration(left)} left`);
  showFacts("totals", {
    Positions: count(summary.positions),
    Games: count(summary.games),
    "CPU time": duration(summary.cpu_seconds),
    Workers: summary.workers || null,
  });
}

function showChampion({ number, arch, rating, rating_error: error, sha256 }) {
  showText("champion", `Generation ${number}`);
  byId("champion").href = `generation?n=${number}`;
  showText("champion-rating", error ? `(${arch}, ${elo(rating, error)} Elo)` : `(${arch})`);
  byId("has-net").hidden = !sha256;
  byId("no-net").hidden = Boolean(sha256);
}

function showGenerations() {
  byId("more").hidden = status.generations.length <= rowsShown;
  showTable("generations", status.generations.slice(-rowsShown).reverse(), {
    "No.": (each) => generationLink(each.number),
    Parent: (each) => generationLink(each.parent),
    Verdict: (each) => badge(each.verdict),
    Rating: (each) => elo(each.rating, each.rating_error),
    Architecture: (each) => each.arch,
    LLR: (each) => (each.llr === null ? "" : signed(each.llr, 2)),
    Bounds: (each) => bounds(each.bounds),
    Pairs: (each) => sum(each.ptnml),
    Positions: (each) => count(each.positions),
  }, "The first generation is still to come.");
}

function describeStrength() {
  const [title, place] = AXES[byId("axis").value];
  const rated = [status.start, ...status.generations].filter((each) => each.rating !== null);
  const x = rated.map(place);
  const edge = (sign) => ({
    x, y: rated.map((each) => each.rating + sign * each.rating_error),
    mode: "lines", line: { width: 0 }, hoverinfo: "skip",
  });
  const line = {
    x, y: rated.map((each) => each.rating),
    text: rated.map((each) => `generation ${each.number}: ${elo(each.rating, each.rating_error) || 0}`),
    mode: rated.length < 100 ? "lines+markers" : "lines", line: { color: colour("accent") }, hoverinfo: "text",
  };
  const labelRoom = status.anchors.map(({ rating }) => rating + 20 + Math.abs(rating) / 10);
  const isEmpty = rated.length < 2;
  const fewGenerations = title === "generation" && x.at(-1) < 10;
  return {
    traces: [edge(-1), { ...edge(1), fill: "tonexty", fillcolor: `${colour("accent")}2a` }, line],
    x: { title, ...(fewGenerations && { dtick: 1 }), ...(isEmpty && { range: [-0.1, 5] }) },
    y: { title: "Elo", autorangeoptions: { include: labelRoom }, ...(isEmpty && { range: [-10, 400] }) },
    shapes: status.anchors.map(({ name, rating, rating_error: error }) =>
      level(rating, "warn", `${name} ${elo(rating, error)}`)),
  };
}

byId("pull").append(new URL(".", location).href.replace(/\/$/, ""));
on("axis", "change", () => draw("strength", describeStrength));
on("more", "click", () => {
  rowsShown *= 4;
  showGenerations();
});
follow(async (summary, isNewRevision) => {
  showNow(summary);
  showChampion(summary.champion_generation);
  showWarnings(summary.warnings);
  const latest = summary.latest_generation;
  if (isNewRevision || !status) {
    status = await call("api/status");
    draw("strength", describeStrength);
  } else if (latest.verdict === "pending") {
    status.generations[latest.number - 1] = latest;
  } else {
    return;
  }
  showGenerations();
});
