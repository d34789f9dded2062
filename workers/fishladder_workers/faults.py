"""Keeping count of forfeited games, and giving up on a player that keeps forfeiting."""

from collections import Counter
from dataclasses import dataclass, field

from fishladder_engine.errors import FishladderError
from fishladder_workers.records import Contest, Fault, FaultKind, Pair

MAX_FAULTS_IN_A_ROW = 4
# Past this many faults, a player may forfeit at most this share of its games.
_FREE_FAULTS, _MAX_FAULT_SHARE = 10, 0.2


class PlayerKeepsFailing(FishladderError):
    """The score would measure the faults, not the play."""


@dataclass
class FaultCount:
    name: str
    kinds: Counter[FaultKind] = field(default_factory=Counter)
    last: Fault | None = None
    last_error_output: str = ""
    games: int = 0
    in_a_row: int = 0

    def add_game(self, fault: Fault | None) -> None:
        self.games += 1
        self.in_a_row = self.in_a_row + 1 if fault else 0
        if fault:
            self.kinds[fault.kind] += 1
            self.last = fault
            self.last_error_output = fault.error_output or self.last_error_output

    @property
    def is_hopeless(self) -> bool:
        allowed = max(_FREE_FAULTS, _MAX_FAULT_SHARE * self.games)
        return self.in_a_row >= MAX_FAULTS_IN_A_ROW or self.kinds.total() > allowed

    def __str__(self) -> str:
        kinds = ", ".join(f"{kind}: {count}" for kind, count in self.kinds.items())
        return (
            f"{self.name} forfeited {self.kinds.total()} of {self.games} games ({kinds}). "
            f"The last time, {self.last}"
        )


class FaultLog:
    def __init__(self, contest: Contest) -> None:
        self.players = [FaultCount(player.name) for player in contest.players]

    def add(self, pair: Pair) -> None:
        for game, result in zip(pair.games, pair.results, strict=True):
            loser = 0 if result < 0 else 1
            for seat, count in enumerate(self.players):
                count.add_game(game.fault if seat == loser else None)

    def raise_if_hopeless(self) -> None:
        for count in self.players:
            if count.is_hopeless:
                raise PlayerKeepsFailing(f"the match is stopped: {count}")
