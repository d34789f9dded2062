"""The classic evaluation's weights: their names, and the JSON file that holds them."""

import functools
import itertools
import json
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from fishladder_engine.errors import InputError
from fishladder_engine.player import Player

CLASSIC_VERSION = 1
MAX_WEIGHT, MAX_CLASSIC_BYTES = 10_000, 1_000_000
FULL_PHASE = 24  # Of the start position: a minor piece counts 1, a rook 2 and a queen 4.
# How many weights each term has, and what chooses among them.
TERM_SIZES = {
    "material": 5,  # Pawn to queen.
    "square": 6 * 64,  # Kind and square, seen from home with one's own king on files a-d.
    "mobility": 4 * 28,  # Knight to queen, and the number of safe squares.
    "doubled": 1,
    "isolated": 1,
    "supported": 8,  # By rank, as are the next five.
    "phalanx": 8,
    "passed": 8,
    "passed_blocked": 8,
    "passed_own_king": 8,  # For each step between that king and the square ahead.
    "passed_other_king": 8,
    "pawnless": 1,
    "king_shield": 2,  # Pawns one and two ranks ahead.
    "king_file": 3,  # 0 open, 1 holding only enemy pawns, 2 holding one's own.
    "king_attackers": 2 * 6,  # Without and with a queen on the board, and their number.
    "king_zone": 4,  # Knight to queen, for each attacked square next to the enemy king.
    "safe_check": 4,
    "rook_file": 3,
    "bishop_pair": 1,
    "pawn_threat": 1,  # For each piece that a pawn attacks.
    "piece_threat": 4,  # Knight to queen, for each dearer or unguarded target.
    "tempo": 1,
}
TERM_STARTS = dict(zip(TERM_SIZES, [0, *itertools.accumulate(TERM_SIZES.values())], strict=False))
TERMS = sum(TERM_SIZES.values())
PHASES = ("middlegame", "endgame")
Weights = NDArray[np.int64]  # Centipawns, as [phase][term].


def write_weights(weights: Weights) -> bytes:
    """JSON with a line for each term, so that two files can be compared by eye."""
    lines = [f'"kind": "classic", "version": {CLASSIC_VERSION}']
    for name, start in TERM_STARTS.items():
        for phase, values in zip(PHASES, weights, strict=True):
            lines.append(f'"{name}.{phase}": {values[start : start + TERM_SIZES[name]].tolist()}')
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def read_weights(data: bytes) -> Weights:
    if len(data) > MAX_CLASSIC_BYTES:
        raise InputError(f"it is larger than {MAX_CLASSIC_BYTES // 10**6} MB")
    try:
        stated = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}") from None
    if not isinstance(stated, dict) or stated.pop("kind", None) != "classic":
        raise InputError('it lacks "kind": "classic"')
    if (version := stated.pop("version", None)) != CLASSIC_VERSION:
        raise InputError(
            f"its format is version {version!r}, and this fishladder reads {CLASSIC_VERSION}"
        )
    weights = np.zeros((len(PHASES), TERMS), np.int64)
    for (name, size), (row, phase) in itertools.product(TERM_SIZES.items(), enumerate(PHASES)):
        values = stated.pop(f"{name}.{phase}", None)
        if not (isinstance(values, list) and len(values) == size and all(map(_is_weight, values))):
            raise InputError(f"{name}.{phase} must list {size} whole numbers within ±{MAX_WEIGHT}")
        weights[row, TERM_STARTS[name] :][:size] = values
    if stated:
        raise InputError(f"{next(iter(stated))!r} is not a term of the classic evaluation")
    return weights


def _is_weight(value: object) -> bool:
    return type(value) is int and abs(value) <= MAX_WEIGHT


def classic_player(data: bytes, name: str) -> Player:
    try:
        read_weights(data)
    except InputError as error:
        raise InputError(f"{name} is not a usable file of classic weights: {error}") from None
    return Player(name, "classic", data)


@functools.lru_cache(maxsize=4)
def weights_of(player: Player) -> Weights:
    """A classic player that brings no weights has those that come with fishladder."""
    shipped = resources.files("fishladder_engine") / "classic.json"
    return read_weights(player.data or shipped.read_bytes())
