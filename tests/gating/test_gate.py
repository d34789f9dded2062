import functools
import itertools
import random
from dataclasses import dataclass

import pytest

from fishladder_engine.errors import InputError
from fishladder_gating.gate import Verdict, open_gate, verdict_of
from fishladder_gating.match import Match, play_match
from fishladder_gating.sprt import Bounds

EQUAL = (0.14, 0.20, 0.32, 0.20, 0.14)
EQUAL_BUT_SKEWED = (0.17, 0.05, 0.39, 0.39, 0.0)
EQUAL_AND_DRAWISH = (0.005, 0.045, 0.90, 0.045, 0.005)
STRONGER_BY_120_NELO = (0.055, 0.105, 0.27, 0.29, 0.28)


@dataclass
class FakePair:
    opening: int
    half_points: int


def player_of(frequencies, seed):
    """Stands in for games at fixed nodes: a pair's score follows from its opening."""

    def play(openings, surely_needed):
        for opening in openings:
            (score,) = random.Random(f"{seed}/{opening}").choices(range(5), frequencies)
            yield FakePair(opening, score)

    return play


def finish(gate, play):
    return list(play_match(gate, itertools.count(), play))


@functools.cache
def first_equal(gate):
    """Gates pass through the same scores, and the first to get there has worked out the LLR."""
    return gate


def promotion_rate(frequencies, bounds, gates):
    draws, promoted = random.Random(1), 0
    for _ in range(gates):
        gate = open_gate(bounds, 10_000)
        while not gate.is_over:
            gate = first_equal(gate.after(draws.choices(range(5), frequencies)[0]))
        promoted += verdict_of(gate) is Verdict.PROMOTED
    return promoted / gates


@pytest.mark.parametrize("frequencies", [EQUAL, EQUAL_BUT_SKEWED, EQUAL_AND_DRAWISH])
def test_an_equal_candidate_is_promoted_at_most_one_time_in_twenty(frequencies):
    assert 0 < promotion_rate(frequencies, Bounds(0, 120), 4000) <= 0.05


def test_a_candidate_at_the_upper_bound_is_promoted_nineteen_times_in_twenty():
    assert promotion_rate(STRONGER_BY_120_NELO, Bounds(0, 120), 1000) >= 0.95


@pytest.mark.parametrize(("high", "pairs"), [(10, 74), (30, 26), (60, 14)])
def test_a_sweep_is_promoted_as_soon_as_the_statistics_allow(high, pairs):
    _, gate = finish(open_gate(Bounds(0, high), 1000), player_of((0, 0, 0, 0, 1), 0))[-1]
    assert (verdict_of(gate), gate.pairs) == (Verdict.PROMOTED, pairs)


def test_all_draws_are_rejected():
    _, gate = finish(open_gate(Bounds(0, 60), 1000), player_of((0, 0, 1, 0, 0), 0))[-1]
    assert (verdict_of(gate), gate.pairs) == (Verdict.REJECTED, 51)


def test_a_capped_gate_is_inconclusive_however_good_it_looks():
    steps = finish(open_gate(Bounds(0, 30), 25), player_of((0, 0, 0, 0, 1), 0))
    assert [verdict_of(gate) for _, gate in steps] == [Verdict.PENDING] * 24 + ["inconclusive"]


def test_a_gate_resumes_at_its_next_pair_from_any_point():
    play = player_of(STRONGER_BY_120_NELO, 3)
    whole = finish(open_gate(Bounds(0, 60), 1000), play)
    assert [pair.opening for pair, _ in whole] == list(range(len(whole)))
    for counted, (_, gate) in enumerate(whole, 1):
        assert finish(open_gate(Bounds(0, 60), 1000, gate.ptnml), play) == whole[counted:]


def test_a_verdict_is_final_and_stops_the_play():
    handed_out = []

    def play(openings, surely_needed):
        try:
            for opening in openings:
                handed_out.append(opening)
                yield FakePair(opening, 4)
        finally:
            handed_out.append("closed")

    _, gate = finish(open_gate(Bounds(0, 60), 1000), play)[-1]
    assert handed_out == [*range(14), "closed"]
    assert gate.after(0) == gate


def test_the_pairs_surely_needed_shrink_towards_the_end():
    hints = []

    def play(openings, surely_needed):
        for opening in openings:
            hints.append(surely_needed())
            yield FakePair(opening, 4)

    finish(Match(5), play)
    assert hints == [5, 4, 3, 2, 1]
    hints.clear()
    finish(open_gate(Bounds(0, 30), 1000), play)
    assert all(1 <= hint <= len(hints) - index for index, hint in enumerate(hints))


def test_a_gate_that_could_promote_a_weaker_net_is_refused():
    with pytest.raises(InputError, match="below 0"):
        open_gate(Bounds(-5, 5), 100)
