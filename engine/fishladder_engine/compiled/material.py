"""All that a run knows at its start: piece values, a pull to the centre, a push for pawns."""

import numpy as np

from fishladder_engine.compiled.exchange import PIECE_VALUES
from fishladder_engine.compiled.position import PAWN, Position, occupancy, piece_on
from fishladder_engine.toolkit.bits import squares
from fishladder_engine.toolkit.jit import jit
from fishladder_engine.toolkit.records import Array

CENTRE_PULL = (2, 6, 4, 1, 1, 1)  # For each step in from the edge, pawn to king.
PAWN_PUSH = 2  # Times the square of the ranks gone.


def _square_values() -> Array:
    """White's view of each piece on each square."""
    rank, file = np.divmod(np.arange(64), 8)
    centrality = np.minimum(rank, 7 - rank) + np.minimum(file, 7 - file)
    white = PIECE_VALUES[:6, None] + np.outer(CENTRE_PULL, centrality)
    white[PAWN] += PAWN_PUSH * (rank - 1) ** 2
    return np.stack([white, -white[:, np.arange(64) ^ 56]], axis=1).astype(np.int16).ravel()


SQUARE_VALUES = _square_values()


@jit
def material_score(position: Position) -> int:
    score = 0
    for square in squares(occupancy(position)):
        score += SQUARE_VALUES[piece_on(position, square) << 6 | square]
    return -score if position.turn else score
