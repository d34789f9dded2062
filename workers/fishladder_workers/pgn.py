"""Pairs as PGN, with each move's score as a comment. Loads without numba or Ray."""

import datetime

import chess
import chess.pgn

from fishladder_engine.limits import Ending
from fishladder_workers.records import NO_SCORE, FaultKind, GameRecord, Pair

_RESULTS = {1: "1-0", 0: "1/2-1/2", -1: "0-1"}
_TERMINATIONS: dict[Ending | FaultKind, str] = {
    Ending.ADJUDICATED_WIN: "adjudication",
    Ending.ADJUDICATED_DRAW: "adjudication",
    Ending.TOO_LONG: "adjudication",
    Ending.TIME_FORFEIT: "time forfeit",
    FaultKind.TIME_LOSS: "time forfeit",
    FaultKind.CRASH: "abandoned",
    FaultKind.HANG: "abandoned",
    FaultKind.ILLEGAL_MOVE: "rules infraction",
}


def pair_pgn(pair: Pair, first: str, second: str, number: int, event: str = "?") -> str:
    """Both games of the `number`-th pair, between players named `first` and `second`.

    Writing a move costs as much as searching some hundred nodes: in a run, keep a sample.
    """
    texts = []
    for leg, (white, black) in enumerate(((first, second), (second, first))):
        tags = {"Event": event, "Round": f"{number}.{leg + 1}", "White": white, "Black": black}
        texts.append(_game_pgn(pair.opening, pair.games[leg], tags))
    return "".join(texts)


def _game_pgn(opening: chess.Board, record: GameRecord, tags: dict[str, str]) -> str:
    game = chess.pgn.Game.from_board(opening)
    game.headers.update({name: " ".join(value.split()) for name, value in tags.items()})
    game.headers["Date"] = f"{datetime.date.today():%Y.%m.%d}"
    game.headers["Result"] = _RESULTS[record.result]
    cause = record.fault.kind if record.fault else record.ending
    game.headers["Termination"] = _TERMINATIONS.get(cause, "normal")
    node = game.end()
    for move, score in zip(record.moves, record.scores, strict=True):
        node = node.add_variation(move)
        if score != NO_SCORE:
            node.comments.append(f"{score / 100:+.2f}")
    node.comments.append(cause.name.lower().replace("_", " "))
    return game.accept(chess.pgn.StringExporter()) + "\n\n"
