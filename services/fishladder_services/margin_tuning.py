"""One call of `spsa`: its probes, played on a pool."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import chess

from fishladder_engine.limits import Adjudication, Limits
from fishladder_engine.margins import MAX_MARGIN, with_margins
from fishladder_engine.player import Player
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_gating.spsa import Probe, Spsa
from fishladder_workers.pairs import play_pairs
from fishladder_workers.pool import Pool
from fishladder_workers.records import Contest

_PAIRS_A_PROBE = 2
_STEPS = 64  # The probes of a step are played side by side, so the workers change no result.


def tune_margins(
    player: Player, start: Mapping[str, int], limits: Limits, pairs: int, seed: int, pool: Pool
) -> Iterator[tuple[int, dict[str, int]]]:
    """Yields the pairs played and the margins so far, after each probe."""
    tuner, shared, played = Spsa(start, MAX_MARGIN, pairs, seed), pool.share(player), 0
    openings = islice(opening_stream(seed, Purpose.MATCH, "spsa"), pairs)
    batches = iter(lambda: list(islice(openings, _PAIRS_A_PROBE)), [])
    probes_a_step = max(pairs // (_STEPS * _PAIRS_A_PROBE), 1)
    while step := [(tuner.probe(), batch) for batch in islice(batches, probes_a_step)]:
        leads = pool.in_order(_lead, ((shared, limits, *each) for each in step))
        for (probe, batch), lead in zip(step, leads, strict=True):
            tuner.learn(probe, lead)
            played += len(batch)
            yield played, tuner.values


def _lead(player: Player, limits: Limits, probe: Probe, openings: Sequence[chess.Board]) -> int:
    """Runs on a worker."""
    plus, minus = (with_margins(player, margins) for margins in (probe.plus, probe.minus))
    contest = Contest(plus, minus, (limits, limits), Adjudication())
    return sum(pair.half_points - 2 for pair in play_pairs(contest, openings))
