import { call, follow, on, reported } from "./api.js";
import { START, showBoard, squaresOf, whiteMoves } from "./board.js";
import { byId, showFacts, showText } from "./dom.js";
import { count, signed } from "./format.js";

// A game is replaced, never changed, so a late answer can tell that it is for an old one.
let game = { fen: START, moves: [], flipped: false };
let position = { fen: START, legal_moves: [] };
let selected = null;

const query = ({ fen, moves }, more = {}) => new URLSearchParams({ fen, moves: moves.join(" "), ...more });

function render() {
  const options = position.legal_moves.filter((move) => squaresOf(move)[0] === selected);
  showBoard(position.fen, {
    flipped: game.flipped,
    marked: selected ? [selected] : squaresOf(game.moves.at(-1)),
    targets: options.map((move) => squaresOf(move)[1]),
    onClick: reported(click),
  });
}

async function reach(next) {
  position = await call(`api/position?${query(next)}`);
  [game, selected] = [next, null];
  showText("turn", position.outcome ?? `${whiteMoves(position.fen) ? "White" : "Black"} to move`);
  showText("history", position.history);
  render();
}

async function analyse() {
  const [asked, side] = [game, whiteMoves(position.fen) ? 1 : -1];
  const limits = { generation: byId("generation").value, nodes: byId("nodes").value };
  const found = await call(`api/analysis?${query(asked, limits)}`);
  if (game !== asked) return null;
  const pawns = (centipawns) => `${signed((side * centipawns) / 100, 2)} for White`;
  showFacts("analysis", {
    Score: found.mate ? `${side * found.mate > 0 ? "White" : "Black"} mates in ${Math.abs(found.mate)}` : pawns(found.score),
    "Static evaluation": pawns(found.evaluation),
    "Best line": found.line,
    Search: `depth ${found.depth}, ${count(found.nodes)} nodes`,
  });
  return found.move;
}

const play = (move) => reach({ ...game, moves: [...game.moves, move] });

async function engineMove() {
  const move = !position.outcome && (await analyse());
  if (move) await play(move);
}

async function click(square) {
  showText("problem", "");
  const plain = selected + square;
  const move = position.legal_moves.find((each) => [plain, plain + byId("promotion").value].includes(each));
  if (move) {
    position.legal_moves = [];
    await play(move);
    await engineMove();
  } else {
    selected = position.legal_moves.some((each) => each.startsWith(square)) ? square : null;
    render();
  }
}

async function begin(fen, flipped) {
  await reach({ fen, moves: [], flipped });
  showFacts("analysis", {});
}

on("as-white", "click", () => begin(START, false));
on("as-black", "click", () => begin(START, true).then(engineMove));
on("take-back", "click", () => reach({ ...game, moves: game.moves.slice(0, -2) }));
on("engine-move", "click", engineMove);
on("analyse", "submit", async () => {
  const fen = byId("fen").value.trim();
  if (fen) await begin(fen, !whiteMoves(fen));
  if (!position.outcome) await analyse();
});
reported(begin)(START, false);
follow(({ champion, latest_generation: latest }) => {
  byId("generation").max = latest.number;
  if (byId("generation").dataset.isSet) return;
  byId("generation").value = new URLSearchParams(location.search).get("n") ?? champion;
  byId("generation").dataset.isSet = "yes";
});
