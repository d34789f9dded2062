"""Static exchange evaluation: what a move wins once both sides have traded on its square."""

import numpy as np

from fishladder_engine.compiled.position import (
    KING,
    PAWN,
    Position,
    attackers,
    captured_kind,
    flag_of,
    mover,
    occupancy,
    origin_of,
    piece_on,
    target_of,
)
from fishladder_engine.toolkit.bits import lowest
from fishladder_engine.toolkit.jit import inline, jit

PIECE_VALUES = np.array([100, 320, 330, 500, 950, 0, 0, 0])


@inline
def hoped_gain(position: Position, move: int) -> int:
    """A generous guess at what a capture adds to the evaluation."""
    return int(PIECE_VALUES[captured_kind(position, move)] * 3 // 2)


@jit
def wins_at_least(position: Position, move: int, threshold: int) -> bool:
    """Pins are ignored. Castling, en passant and promotions count as even."""
    if flag_of(move):
        return threshold <= 0
    origin, target = origin_of(move), target_of(move)
    balance = PIECE_VALUES[piece_on(position, target) >> 1] - threshold
    if balance < 0:
        return False
    balance -= PIECE_VALUES[piece_on(position, origin) >> 1]
    occupied, side = occupancy(position) ^ 1 << origin, mover(position) ^ 1
    # `side` is next to take, and `balance` is what its opponent would be left with.
    while balance < 0:
        takers = attackers(position, target, side, occupied)
        if not takers:
            break
        kind = PAWN
        while not takers & position.kinds[kind]:
            kind += 1
        occupied ^= 1 << lowest(takers & position.kinds[kind])
        if kind == KING and attackers(position, target, side ^ 1, occupied):
            break
        balance = -balance - 1 - PIECE_VALUES[kind]
        side ^= 1
        if balance >= 0:
            break
    else:
        return True
    return side != mover(position)
