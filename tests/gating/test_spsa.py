import random

import pytest

from fishladder_gating.spsa import Spsa


@pytest.mark.parametrize("seed", range(3))
def test_noisy_games_lead_towards_the_best_values(seed):
    best, rng = {"low": 160, "high": 40}, random.Random(seed)
    tuner = Spsa({"low": 100, "high": 100}, 1000, pairs=8000, seed=seed)

    def elo(values):
        return -sum((values[name] - best[name]) ** 2 for name in best) / 100

    for _ in range(8000):
        probe = tuner.probe()
        chance = 1 / (1 + 10 ** ((elo(probe.minus) - elo(probe.plus)) / 400))
        tuner.learn(probe, sum(1 if rng.random() < chance else -1 for _ in range(2)))
    assert tuner.values == pytest.approx(best, abs=20)


def test_values_and_probes_stay_in_range():
    tuner = Spsa({"least": 0, "most": 50}, 50, pairs=1, seed=0)
    for lead in (4, -4) * 20:
        probe = tuner.probe()
        tuner.learn(probe, lead)
        for values in (probe.plus, probe.minus, tuner.values):
            assert all(0 <= value <= 50 for value in values.values())
        assert probe.plus != probe.minus
