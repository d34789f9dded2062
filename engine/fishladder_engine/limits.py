"""What ends a search, and what ends a game."""

from dataclasses import dataclass
from enum import IntEnum

MATE = 32_000  # The score of a mate, less the plies to it.
FIFTY_MOVES = 100


@dataclass(frozen=True)
class Limits:
    """Zero means no limit. With none at all, a search runs until it is stopped."""

    nodes: int = 0  # Hard: the search stops in mid-iteration.
    soft_nodes: int = 0  # No new iteration starts past this.
    depth: int = 0
    movetime: float = 0.0  # Seconds, as are the next three.
    clock: float = 0.0
    increment: float = 0.0
    overhead: float = 0.0  # Kept back from every move, for the lag of pipes and networks.
    moves_to_go: int = 0
    first_depth: int = 1  # Where iterative deepening begins, in compiled games.


@dataclass(frozen=True)
class Adjudication:
    """Ends a game when the scores of that many plies in a row agree. Zero plies turn it off."""

    win_score: int = 1500
    win_plies: int = 6
    draw_score: int = 10
    draw_plies: int = 12
    draw_after_ply: int = 70


class Ending(IntEnum):
    NONE = 0
    CHECKMATE = 1
    STALEMATE = 2
    REPETITION = 3
    FIFTY_MOVES = 4
    INSUFFICIENT_MATERIAL = 5
    ADJUDICATED_WIN = 6
    ADJUDICATED_DRAW = 7
    TOO_LONG = 8
    TIME_FORFEIT = 9
