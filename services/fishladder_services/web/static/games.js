import { call, follow, on, reported } from "./api.js";
import { START, showBoard, squaresOf, whiteMoves } from "./board.js";
import { colour, draw } from "./chart.js";
import { byId, element } from "./dom.js";

const RESULTS = { 1: "1-0", 0: "½-½", "-1": "0-1" };
const LARGEST_SCORE = 10;
const asked = parseInt(new URLSearchParams(location.search).get("n"));
let replay = { fen: START, moves: [] };
let ply = 0;

const gatePath = () => `api/generations/${byId("generation").valueAsNumber || 0}`;
const fenAt = (index) => (index ? replay.moves[index - 1].fen : replay.fen);

function describeScores() {
  const pawns = replay.moves.map(({ score }) => Math.max(-LARGEST_SCORE, Math.min(score / 100, LARGEST_SCORE)));
  return {
    traces: [{
      x0: 1, y: pawns, mode: "lines", fill: "tozeroy",
      line: { color: colour("accent"), width: 1.5 }, fillcolor: `${colour("accent")}2a`,
    }],
    x: { title: "ply", range: [0, pawns.length] },
    y: { title: "pawns for White" },
    shapes: [{ type: "line", yref: "paper", x0: ply, x1: ply, y0: 0, y1: 1, line: { color: colour("warn") } }],
  };
}

function goTo(index) {
  ply = Math.max(0, Math.min(index, replay.moves.length));
  showBoard(fenAt(ply), { marked: squaresOf(replay.moves[ply - 1]?.uci) });
  [...byId("moves").children].forEach((move, at) => (move.ariaCurrent = at + 1 === ply ? "step" : null));
  byId("scores").hidden = !replay.moves.length;
  if (replay.moves.length) draw("scores", describeScores);
}

async function loadGame() {
  const game = byId("game").value;
  replay = game ? await call(`${gatePath()}/games/${game}`) : { fen: START, moves: [] };
  byId("moves").replaceChildren(...replay.moves.map(({ san }, index) => {
    const label = whiteMoves(fenAt(index)) ? `${fenAt(index).split(" ")[5]}. ${san}` : san;
    return element("button", { onclick: () => goTo(index + 1) }, label);
  }));
  goTo(0);
}

async function loadGate() {
  const games = await call(`${gatePath()}/games`);
  byId("game").replaceChildren(...games.map(({ number, white, black, result, ending }) =>
    element("option", { value: number }, `${number + 1}. Gen ${white} – gen ${black}: ${RESULTS[result]}, ${ending}`)));
  byId("pgn").href = `${gatePath()}/games.pgn`;
  byId("pgn").hidden = byId("game").hidden = !games.length;
  byId("no-games").hidden = games.length > 0;
  await loadGame();
}

const steps = { first: () => 0, back: () => ply - 1, forward: () => ply + 1, last: () => Infinity };
Object.entries(steps).forEach(([id, target]) => on(id, "click", () => goTo(target())));
document.addEventListener("keydown", ({ key, target }) => {
  const step = { ArrowLeft: steps.back, ArrowRight: steps.forward }[key];
  if (step && !target.matches("input, select")) goTo(step());
});
on("game", "change", loadGame);
on("generation", "change", loadGate);
goTo(0);

let isChosen = !Number.isNaN(asked);
if (isChosen) byId("generation").value = asked;
byId("generation").addEventListener("input", () => (isChosen = true));
follow(async ({ latest_generation: latest }, isNewRevision) => {
  byId("generation").max = latest.number;
  if (replay.moves.length || !isNewRevision) return;
  const hasGames = latest.verdict !== "pending" || !latest.number;
  if (!isChosen) byId("generation").value = hasGames ? latest.number : latest.number - 1;
  await reported(loadGate)();
});
