import math

import numpy as np
import pytest

from fishladder_gating.gate import Verdict, open_gate, verdict_of
from fishladder_gating.pentanomial import estimate
from fishladder_gating.rating_plan import anchors_are_due, plan_rating
from fishladder_gating.ratings import RatingMatch, find_regressions, fit_ratings
from fishladder_gating.sprt import Bounds


def pair_frequencies(elo):
    score = 1 / (1 + 10 ** (-elo / 400))
    draws = 1.2 * score * (1 - score)
    game = [1 - score - draws / 2, draws, score - draws / 2]
    return np.convolve(game, game)


def simulate(elo, pairs, rng):
    return tuple(map(int, rng.multinomial(pairs, pair_frequencies(elo))))


def rate_lineage(strengths, rng, pairs=100):
    return [
        RatingMatch(new, old, simulate(strengths[new] - strengths[old], length, rng))
        for new in range(1, len(strengths))
        for old, length in plan_rating(range(new), pairs).items()
    ]


def test_one_long_match_is_rated_as_fishtest_rates_it():
    ptnml = (120, 240, 380, 290, 170)
    rating, expected = fit_ratings([RatingMatch(1, 0, ptnml)])[1], estimate(ptnml)
    assert (rating.elo, rating.error) == pytest.approx((expected.elo, expected.elo_error), rel=0.01)


def test_two_hundred_equal_candidates_stay_at_zero_although_some_are_promoted():
    rng = np.random.default_rng(1)
    gate_gains = []
    for _ in range(200):
        gate = open_gate(Bounds(0, 60), 2000)
        while not gate.is_over:
            gate = gate.after(simulate(0, 1, rng).index(1))
        if verdict_of(gate) is Verdict.PROMOTED:
            gate_gains.append(estimate(gate.ptnml).elo)
    assert sum(gate_gains) > 200
    champion = fit_ratings(rate_lineage([0] * (len(gate_gains) + 1), rng))[len(gate_gains)]
    assert abs(champion.elo) < champion.error
    assert champion.elo + champion.error < sum(gate_gains)


def test_two_hundred_equal_champions_in_a_row_do_not_drift():
    champion = fit_ratings(rate_lineage([0] * 201, np.random.default_rng(2)))[200]
    assert abs(champion.elo) < champion.error < 50


@pytest.mark.parametrize(
    "strengths", [[0] * 10, [0, 250, 450, 600, 700, 780, 840, 890, 930, 960, 990, 1010]]
)
def test_the_intervals_cover_the_truth_nineteen_times_in_twenty(strengths):
    rng, last = np.random.default_rng(3), len(strengths) - 1
    fitted = [fit_ratings(rate_lineage(strengths, rng))[last] for _ in range(400)]
    covered = np.mean([abs(rating.elo - strengths[last]) < rating.error for rating in fitted])
    assert 0.93 <= covered <= 0.99
    assert np.mean([rating.elo for rating in fitted]) == pytest.approx(strengths[last], abs=10)


def test_sweeps_give_finite_ratings_and_do_not_hold_later_champions_back():
    sweeps = [RatingMatch(1, 0, (0, 0, 0, 0, 50)), RatingMatch(2, 1, (50, 0, 0, 0, 0))]
    ratings = fit_ratings(sweeps)
    assert ratings[1].elo > 600 and abs(ratings[2].elo) < 1 and math.isfinite(ratings[2].error)
    strengths = range(0, 6100, 100)
    champion = fit_ratings(rate_lineage(strengths, np.random.default_rng(4)))[60]
    assert abs(champion.elo - 6000) < champion.error < 300


def test_results_that_contradict_each_other_widen_the_intervals():
    wins, even = (10, 40, 100, 150, 100), (50, 100, 100, 100, 50)
    chain = [RatingMatch(1, 0, wins), RatingMatch(2, 1, wins)]
    assert fit_ratings([*chain, RatingMatch(2, 0, even)])[2].error > fit_ratings(chain)[2].error


def test_an_anchor_is_placed_without_moving_the_generations():
    rng = np.random.default_rng(5)
    ladder = rate_lineage([0, 200, 400], rng, pairs=2000)
    anchored = [RatingMatch(n, "toga", simulate(200 * n - 300, 2000, rng)) for n in (1, 2)]
    ratings = fit_ratings(ladder + anchored)
    anchor = ratings.pop("toga")
    assert abs(anchor.elo - 300) < anchor.error < 25
    assert ratings == fit_ratings(ladder)


def test_players_without_a_link_to_generation_zero_are_left_out():
    matches = [
        RatingMatch(1, 0, (0,) * 5),
        RatingMatch(3, 2, (1,) * 5),
        RatingMatch(3, "x", (1,) * 5),
    ]
    assert list(fit_ratings(matches)) == [0]


def test_a_champion_weaker_than_a_distant_ancestor_is_reported():
    matches = rate_lineage([0, 300, 250, 200, 150], np.random.default_rng(6), pairs=200)
    reports = {(r.generation, r.ancestor): r for r in find_regressions(matches)}
    assert "generation 4 is weaker than its ancestor 1: -1" in str(reports[4, 1])
    assert all(ancestor for _, ancestor in reports)


def test_equal_champions_seldom_raise_the_alarm():
    matches = rate_lineage([0] * 2001, np.random.default_rng(7))
    assert 0 < len({found.generation for found in find_regressions(matches)}) <= 0.025 * 2000


def test_the_plan_holds_the_parent_distant_ancestors_and_generation_zero():
    assert plan_rating([0], 100) == {0: 100}
    plan = plan_rating(range(0, 60, 2), 100)
    assert list(plan) == [58, 54, 42, 6, 0]
    assert sum(plan.values()) == pytest.approx(100, abs=3)
    assert [n for n in range(1, 10) if anchors_are_due(n, 4)] == [4, 8]
    assert not anchors_are_due(4, 0)
