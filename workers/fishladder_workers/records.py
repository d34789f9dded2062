"""What a match is played under, and what comes back from it. Loads without numba or Ray."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import chess

from fishladder_engine.limits import Adjudication, Ending, Limits
from fishladder_engine.player import OutsideEngine, Player

NO_SCORE = -32768  # An outside engine need not report one.
_LARGEST_HASH_MB, _NODES_FOR_ONE_HASH_MB = 16, 4000


@dataclass(frozen=True)
class Contest:
    """Two players and their conditions. Results are the first player's."""

    first: Player | OutsideEngine
    second: Player | OutsideEngine
    limits: tuple[Limits, Limits]
    adjudication: Adjudication = field(default_factory=Adjudication)
    patience: float = 10.0  # Seconds of silence past its limit until an outside engine has hung.

    @property
    def players(self) -> tuple[Player | OutsideEngine, Player | OutsideEngine]:
        return self.first, self.second

    def hash_mb(self, seat: int) -> float:
        """For one of our players. A table is cleared every game, so a spare megabyte costs time."""
        nodes = self.limits[seat].nodes or self.limits[seat].soft_nodes
        return min(_LARGEST_HASH_MB, nodes / _NODES_FOR_ONE_HASH_MB or _LARGEST_HASH_MB)

    @property
    def has_outside_engine(self) -> bool:
        return any(isinstance(player, OutsideEngine) for player in self.players)


class FaultKind(StrEnum):
    CRASH = "crash"
    HANG = "hang"
    TIME_LOSS = "time loss"
    ILLEGAL_MOVE = "illegal move"


@dataclass(frozen=True)
class Fault:
    """Why the loser of a game forfeited it."""

    kind: FaultKind
    detail: str
    error_output: str = ""  # The end of what the engine wrote to standard error.

    def __str__(self) -> str:
        output = f"; its last error output: {self.error_output!r}" if self.error_output else ""
        return self.detail + output


@dataclass(frozen=True)
class GameRecord:
    packed_moves: bytes  # Two bytes a move, from `chess.Move.pack`.
    scores: Sequence[int]  # Centipawns for the mover, one a move.
    result: int  # 1, 0 or -1 for White.
    ending: Ending  # NONE if a fault other than the clock ended it.
    fault: Fault | None = None
    seconds: tuple[float, float] = (0.0, 0.0)  # White's and Black's, if an outside engine played.

    @property
    def moves(self) -> list[chess.Move]:
        packed = self.packed_moves
        return [chess.Move.from_packed(packed[at : at + 2]) for at in range(0, len(packed), 2)]


@dataclass(frozen=True)
class Pair:
    """One opening played twice: the first player has White, then Black."""

    opening: chess.Board
    games: tuple[GameRecord, GameRecord]

    @property
    def results(self) -> tuple[int, int]:
        """1, 0 or -1 for the first player in each game."""
        return self.games[0].result, -self.games[1].result

    @property
    def half_points(self) -> int:
        return 2 + sum(self.results)
