// A chess board. The server knows the rules; this only shows a FEN and reports clicks.

import { byId, element } from "./dom.js";

export const START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
export const whiteMoves = (fen) => fen.split(" ")[1] === "w";
export const squaresOf = (move) => (move ? [move.slice(0, 2), move.slice(2, 4)] : []);

export function showBoard(fen, { flipped = false, marked = [], targets = [], onClick = null } = {}) {
  const pieces = fen.split(" ")[0].replaceAll("/", "").replace(/\d/g, (gap) => ".".repeat(gap));
  const squares = [...pieces].map((piece, index) => {
    const [file, row] = [index % 8, index >> 3];
    const name = "abcdefgh"[file] + (8 - row);
    const square = element("button", { ariaLabel: name, disabled: !onClick, onclick: () => onClick(name) });
    square.classList.toggle("dark", (file + row) % 2 === 1);
    square.classList.toggle("marked", marked.includes(name));
    square.classList.toggle("target", targets.includes(name));
    if (piece !== ".") square.style.backgroundImage = `url(static/pieces/${piece}.svg)`;
    return square;
  });
  byId("board").replaceChildren(...(flipped ? squares.reverse() : squares));
}
