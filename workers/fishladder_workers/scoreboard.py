"""What a match's games add up to besides its pair counts: results, thinking time and forfeits."""

from dataclasses import dataclass, field

import chess

from fishladder_engine.errors import FishladderError
from fishladder_workers.records import Contest, Fault, FaultKind, Pair

MAX_FAULTS_IN_A_ROW = 4
# Past this many faults, a player may forfeit at most this share of its games.
_FREE_FAULTS, _MAX_FAULT_SHARE = 10, 0.2


class PlayerKeepsFailing(FishladderError):
    """The score would measure the faults, not the play."""


@dataclass
class PlayerScore:
    name: str
    games: int = 0
    wins: int = 0
    moves: int = 0
    seconds: float = 0.0  # Measured only if an outside engine plays.
    faults: dict[FaultKind, int] = field(default_factory=dict)
    faults_in_a_row: int = 0
    last_fault: str = ""
    last_error_output: str = ""

    def add_game(self, won: bool, moves: int, seconds: float, fault: Fault | None) -> None:
        self.games += 1
        self.wins += won
        self.moves += moves
        self.seconds += seconds
        self.faults_in_a_row = self.faults_in_a_row + 1 if fault else 0
        if fault:
            self.faults[fault.kind] = self.faults.get(fault.kind, 0) + 1
            self.last_fault = fault.detail
            self.last_error_output = fault.error_output or self.last_error_output

    @property
    def keeps_failing(self) -> bool:
        allowed = max(_FREE_FAULTS, _MAX_FAULT_SHARE * self.games)
        return self.faults_in_a_row >= MAX_FAULTS_IN_A_ROW or sum(self.faults.values()) > allowed

    def describe_faults(self) -> str:
        kinds = ", ".join(f"{kind}: {count}" for kind, count in self.faults.items())
        output = self.last_error_output
        return (
            f"{self.name} forfeited {sum(self.faults.values())} of {self.games} games ({kinds}). "
            f"The last time, {self.last_fault}."
        ) + (f" Its last error output: {output!r}" if output else "")


@dataclass
class Scoreboard:
    first: PlayerScore
    second: PlayerScore

    @classmethod
    def blank(cls, contest: Contest) -> Scoreboard:
        return cls(PlayerScore(contest.first.name), PlayerScore(contest.second.name))

    @property
    def players(self) -> tuple[PlayerScore, PlayerScore]:
        return self.first, self.second

    @property
    def wins_losses_draws(self) -> tuple[int, int, int]:
        wins, losses = self.first.wins, self.second.wins
        return wins, losses, self.first.games - wins - losses

    def add(self, pair: Pair) -> None:
        white_starts = pair.opening.turn == chess.WHITE
        for game, (white, black) in zip(
            pair.games, (self.players, self.players[::-1]), strict=True
        ):
            plies = len(game.scores)
            white_moves = (plies + white_starts) // 2
            white_won, black_won = game.result > 0, game.result < 0
            white.add_game(
                white_won, white_moves, game.seconds[0], game.fault if black_won else None
            )
            black.add_game(
                black_won, plies - white_moves, game.seconds[1], game.fault if white_won else None
            )

    def raise_if_one_keeps_failing(self) -> None:
        for player in self.players:
            if player.keeps_failing:
                raise PlayerKeepsFailing(f"the match is stopped: {player.describe_faults()}")
