"""Playing colour-swapped pairs of games, on a pool or in this process. Loads without numba."""

import functools
import math
from array import array
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import chess

from fishladder_engine.limits import Ending, Limits
from fishladder_engine.player import Player
from fishladder_workers.pool import Pool
from fishladder_workers.records import Contest, Fault, FaultKind, GameRecord, Pair
from fishladder_workers.scoreboard import Scoreboard

# Long enough to dwarf what a task costs Ray, or what starting two outside engines costs.
_BATCH_SECONDS, _OUTSIDE_BATCH_SECONDS = 2.0, 8.0
_LEAST_BATCH_SECONDS = 0.08  # A task costs Ray about 4 ms.
_MAX_BATCH = 64
_MOVES_A_GAME = 60
_NODES_A_SECOND, _OUTSIDE_NODES_A_SECOND = 5e6, 5e5


@dataclass(frozen=True)
class PairPlayer:
    """The function that gating asks for: `play_match(match, openings, PairPlayer(contest, pool))`.

    Without a pool it plays in this process. With one, import `fishladder_engine.searcher` first,
    so that the workers find the engine compiled. An outside engine that cannot start raises
    InputError, and one that forfeits again and again raises PlayerKeepsFailing.
    """

    contest: Contest
    pool: Pool | None = None

    def __call__(
        self, openings: Iterator[chess.Board], surely_needed: Callable[[], int]
    ) -> Generator[Pair]:
        return _until_one_keeps_failing(self.contest, self._play(openings, surely_needed))

    def _play(
        self, openings: Iterator[chess.Board], surely_needed: Callable[[], int]
    ) -> Generator[Pair]:
        if self.pool is None:
            yield from _pairs_in_turn(self.contest, openings)
            return
        pool, largest, in_flight = self.pool, _largest_batch(self.contest), 0
        least = math.ceil(_LEAST_BATCH_SECONDS / max(pair_seconds(self.contest), 0.01))

        def next_batch() -> list[chess.Board]:
            # Batches shrink as the end nears, so that little is wasted and no worker is left idle.
            nonlocal in_flight
            share = (surely_needed() - in_flight) // pool.workers
            batch = list(islice(openings, min(max(share, least), largest)))
            in_flight += len(batch)
            return batch

        contest = pool.share(self.contest)
        batches = ((contest, batch) for batch in iter(next_batch, []))
        with closing(pool.in_order(play_pairs, batches)) as results:
            for pairs in results:
                in_flight -= len(pairs)
                yield from pairs


def play_pairs(contest: Contest, openings: Sequence[chess.Board]) -> list[Pair]:
    """A worker's unit: one pair for each opening. At fixed nodes our players repeat it exactly."""
    return list(_until_one_keeps_failing(contest, _pairs_in_turn(contest, openings)))


def pair_seconds(contest: Contest) -> float:
    """Roughly how long one pair takes."""
    speed = _OUTSIDE_NODES_A_SECOND if contest.has_outside_engine else _NODES_A_SECOND
    return 2 * sum(_seconds_a_game(limits, speed) for limits in contest.limits)


def _until_one_keeps_failing(contest: Contest, pairs: Generator[Pair]) -> Generator[Pair]:
    scoreboard = Scoreboard.blank(contest)
    with closing(pairs):
        for pair in pairs:
            yield pair
            scoreboard.add(pair)
            scoreboard.raise_if_one_keeps_failing()


def _pairs_in_turn(contest: Contest, openings: Iterable[chess.Board]) -> Generator[Pair]:
    if isinstance(contest.first, Player) and isinstance(contest.second, Player):
        return _compiled_pairs(contest.first, contest.second, contest, openings)
    from fishladder_workers.outside_games import outside_pairs

    return outside_pairs(contest, openings)


def _compiled_pairs(
    first: Player, second: Player, contest: Contest, openings: Iterable[chess.Board]
) -> Generator[Pair]:
    from fishladder_engine.games import play_game
    from fishladder_engine.searcher import cached_searcher

    searchers = [
        cached_searcher(player, seat, contest.hash_mb(seat))
        for seat, player in enumerate((first, second))
    ]

    def play(opening: chess.Board, white: int, black: int) -> GameRecord:
        limits = contest.limits[white], contest.limits[black]
        game = play_game(searchers[white], searchers[black], opening, limits, contest.adjudication)
        flagged = game.ending is Ending.TIME_FORFEIT and game.result != 0
        return GameRecord(
            b"".join([_packed(code, opening.chess960) for code in game.moves.tolist()]),
            array("h", game.scores.tolist()),
            game.result,
            game.ending,
            Fault(FaultKind.TIME_LOSS, "its clock ran out") if flagged else None,
        )

    for opening in openings:
        yield Pair(opening, (play(opening, 0, 1), play(opening, 1, 0)))


@functools.cache
def _packed(code: int, chess960: bool) -> bytes:
    from fishladder_engine.boards import decode_move

    return decode_move(code, chess960).pack()


def _largest_batch(contest: Contest) -> int:
    wanted = _OUTSIDE_BATCH_SECONDS if contest.has_outside_engine else _BATCH_SECONDS
    return max(1, round(wanted / max(pair_seconds(contest), wanted / _MAX_BATCH)))


def _seconds_a_game(limits: Limits, nodes_a_second: float) -> float:
    nodes = limits.nodes or limits.soft_nodes
    return limits.clock + _MOVES_A_GAME * (
        nodes / nodes_a_second + limits.movetime + limits.increment
    )
