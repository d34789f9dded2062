"""The arguments of UCI commands, and the engine's options."""

from collections.abc import Sequence
from dataclasses import dataclass

import chess

from fishladder_engine.errors import InputError
from fishladder_engine.fen import parse_fen
from fishladder_engine.limits import Limits

Value = int | bool | str
_GO_NUMBERS = (
    "wtime",
    "btime",
    "winc",
    "binc",
    "movestogo",
    "depth",
    "nodes",
    "movetime",
    "mate",
    "perft",
)
_GO_WORDS = {*_GO_NUMBERS, "infinite", "ponder", "searchmoves"}


@dataclass(frozen=True)
class Option:
    name: str
    default: Value
    low: int = 0
    high: int = 0

    def __str__(self) -> str:
        if isinstance(self.default, bool):
            kind = f"check default {str(self.default).lower()}"
        elif isinstance(self.default, int):
            kind = f"spin default {self.default} min {self.low} max {self.high}"
        else:
            kind = f"string default {self.default or '<empty>'}"
        return f"option name {self.name} type {kind}"

    def parse(self, text: str) -> Value:
        if isinstance(self.default, bool):
            if text.lower() not in ("true", "false"):
                raise InputError(f"{self.name} is true or false, not {text!r}")
            return text.lower() == "true"
        if isinstance(self.default, str):
            return "" if text == "<empty>" else text
        if not self.low <= (number := _integer(self.name, text)) <= self.high:
            raise InputError(f"{self.name} is from {self.low} to {self.high}, not {number}")
        return number


OPTIONS = (
    Option("Hash", 16, 1, 16_384),
    Option("Threads", 1, 1, 256),
    Option("MultiPV", 1, 1, 256),
    Option("EvalFile", ""),
    Option("Move Overhead", 10, 0, 5000),
    Option("Ponder", False),
    Option("UCI_Chess960", False),
    Option("UCI_ShowWDL", False),
)


@dataclass(frozen=True)
class Go:
    limits: Limits
    only: tuple[chess.Move, ...]
    is_endless: bool  # The best move is held back until `stop`.
    ponders: bool
    perft: int | None


def parse_option(arguments: str) -> tuple[str, Value]:
    name, _, text = f"{arguments} ".removeprefix("name").partition(" value ")
    for option in OPTIONS:
        if option.name.lower().split() == name.lower().split():
            return option.name, option.parse(text.strip())
    raise InputError(f"there is no option {name.strip()!r}")


def parse_position(words: Sequence[str], chess960: bool) -> chess.Board:
    end = words.index("moves") if "moves" in words else len(words)
    if [*words[:end]] == ["startpos"]:
        board = chess.Board(chess960=chess960)
    elif end and words[0] == "fen":
        board = parse_fen(" ".join(words[1:end]), chess960)
    else:
        raise InputError("write: position startpos|fen FEN [moves MOVE...]")
    return with_moves(board, words[end + 1 :])


def with_moves(board: chess.Board, moves: Sequence[str]) -> chess.Board:
    """Play the moves on the board, all or none."""
    for count, text in enumerate(moves):
        try:
            board.push(_legal_move(board, text))
        except InputError:
            for _ in range(count):
                board.pop()
            raise
    return board


def parse_go(words: Sequence[str], board: chess.Board, overhead_ms: int) -> Go:
    numbers, only, keyword = {}, [], ""
    for number, word in enumerate(words):
        if word in _GO_NUMBERS:
            numbers[word] = _integer(word, "".join(words[number + 1 : number + 2]))
        if word in _GO_WORDS:
            keyword = word
        elif keyword == "searchmoves":
            only.append(_legal_move(board, word))

    def limit(name: str) -> int:
        """Zero would mean no limit, so a limit that is given is at least 1."""
        return max(numbers[name], 1) if name in numbers else 0

    side = "w" if board.turn == chess.WHITE else "b"
    limits = Limits(
        nodes=limit("nodes"),
        # Reductions hide a mate for some plies past its length.
        depth=limit("depth") or 4 * limit("mate"),
        movetime=limit("movetime") / 1000,
        clock=limit(f"{side}time") / 1000,
        increment=max(numbers.get(f"{side}inc", 0), 0) / 1000,
        overhead=overhead_ms / 1000 if f"{side}time" in numbers else 0,
        moves_to_go=max(numbers.get("movestogo", 0), 0),
    )
    is_limited = limits.nodes or limits.depth or limits.movetime or limits.clock
    if "infinite" in words or not is_limited:
        return Go(Limits(), tuple(only), True, "ponder" in words, numbers.get("perft"))
    return Go(limits, tuple(only), False, "ponder" in words, numbers.get("perft"))


def _legal_move(board: chess.Board, text: str) -> chess.Move:
    try:
        if move := board.parse_uci(text.lower()):
            return move
    except ValueError:
        pass
    raise InputError(f"illegal move {text[:20]!r} in {board.fen()}")


def _integer(name: str, text: str) -> int:
    if not (text.removeprefix("-").isdecimal() and len(text) < 19):
        raise InputError(f"{name} needs a whole number, not {text[:20]!r}")
    return int(text)
