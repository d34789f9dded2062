"""Counting a match's pairs in dispatch order, until it is decided or has run its length."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Protocol

import chess

from fishladder_gating.pentanomial import NO_PAIRS, Ptnml, add_pair
from fishladder_gating.sprt import Bounds, Hypothesis, accepted


class ScoredPair(Protocol):
    @property
    def half_points(self) -> int:
        """What the first player scored in the two games, from 0 to 4."""


type PlayPairs[PairT] = Callable[[Iterator[chess.Board], Callable[[], int]], Generator[PairT]]
"""Plays one pair for each opening and yields them in the openings' order, however they finish.

Its second argument tells, at any moment, how many more pairs are all but sure to be counted:
work handed out beyond those may be wasted. Closing the generator drops the pairs in flight.
"""


@dataclass(frozen=True)
class Match:
    """A match's rules and its score so far. Without bounds it has a fixed length."""

    max_pairs: int
    bounds: Bounds | None = None
    ptnml: Ptnml = NO_PAIRS

    @property
    def pairs(self) -> int:
        return sum(self.ptnml)

    @cached_property
    def llr(self) -> float | None:
        return self.bounds.llr(self.ptnml) if self.bounds else None

    @property
    def result(self) -> Hypothesis | None:
        return None if self.llr is None else accepted(self.llr)

    @property
    def is_over(self) -> bool:
        return self.result is not None or self.pairs >= self.max_pairs

    def after(self, half_points: int) -> Match:
        """The match with its next pair counted. Once it is over, nothing changes it."""
        if self.is_over:
            return self
        return Match(self.max_pairs, self.bounds, add_pair(self.ptnml, half_points))

    def pairs_surely_left(self) -> int:
        left = self.max_pairs - self.pairs
        if self.bounds is None or self.llr is None:
            return left
        return min(left, self.bounds.pairs_to_nearest_decision(self.llr))


def play_match[PairT: ScoredPair](
    match: Match, openings: Iterable[chess.Board], play: PlayPairs[PairT]
) -> Generator[tuple[PairT, Match]]:
    """Run or resume `match`, yielding each pair with the match as it stands after that pair.

    To resume, pass any `Match` that was yielded (its `ptnml` is all the state there is) and the
    same openings from their start: those already counted are skipped. Close the generator to
    stop early. A match that is over yields nothing.
    """
    if match.is_over:
        return
    unplayed = islice(openings, match.pairs, match.max_pairs)
    with closing(play(unplayed, lambda: match.pairs_surely_left())) as pairs:
        for pair in pairs:
            match = match.after(pair.half_points)
            yield pair, match
            if match.is_over:
                return
