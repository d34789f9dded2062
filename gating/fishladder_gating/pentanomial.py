"""Counts of game pairs by score, and the Elo figures that fishtest prints for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from fishladder_engine.errors import InputError

Ptnml = tuple[int, ...]
"""Five counts: the pairs in which the first player scored 0, 0.5, 1, 1.5 and 2 points."""

NO_PAIRS: Ptnml = (0, 0, 0, 0, 0)
PAIR_SCORES = (0.0, 0.25, 0.5, 0.75, 1.0)
NELO_SCALE = 800 / math.log(10)
Z_95 = NormalDist().inv_cdf(0.975)
MAX_PAIRS = 10**9
_EMPTY_CELL = 1e-3
_MIN_SCORE = 1e-3  # Stops a sweep at 1,200 Elo.


@dataclass(frozen=True)
class Estimate:
    """The first player's strength. Errors are half the width of a 95% interval."""

    elo: float
    elo_error: float
    nelo: float
    nelo_error: float
    los: float


def parse_ptnml(text: str) -> Ptnml:
    """Read `A,B,C,D,E`, with or without the brackets and spaces that fishtest prints."""
    try:
        counts = tuple(int(count) for count in text.strip("[]() ").split(","))
    except ValueError:
        counts = ()
    if len(counts) != len(NO_PAIRS) or not all(0 <= count <= MAX_PAIRS for count in counts):
        raise InputError(
            f"{text!r} is not a pentanomial: write five counts from 0 to {MAX_PAIRS:,}, "
            "such as 21,48,77,66,44"
        )
    return counts


def add_pair(ptnml: Ptnml, half_points: int) -> Ptnml:
    return (*ptnml[:half_points], ptnml[half_points] + 1, *ptnml[half_points + 1 :])


def fill_empty_cells(ptnml: Ptnml) -> list[float]:
    """Fishtest's way to keep every outcome possible, and so every statistic finite."""
    return [count or _EMPTY_CELL for count in ptnml]


def mean_and_variance(weights: Sequence[float]) -> tuple[float, float]:
    """Of a pair's score, which runs from 0 to 1."""
    cells = list(zip(weights, PAIR_SCORES, strict=True))
    total = sum(weights)
    mean = sum(weight * score for weight, score in cells) / total
    return mean, sum(weight * (score - mean) ** 2 for weight, score in cells) / total


def elo_of(score: float) -> float:
    score = min(max(score, _MIN_SCORE), 1 - _MIN_SCORE)
    return 400 * math.log10(score / (1 - score))


def estimate(ptnml: Ptnml) -> Estimate:
    counts = fill_empty_cells(ptnml)
    pairs = sum(counts)
    mean, variance = mean_and_variance(counts)
    error = math.sqrt(variance / pairs)
    t_value = (mean - 0.5) / math.sqrt(variance)
    standardised = [(score - mean) / math.sqrt(variance) for score in PAIR_SCORES]
    skewness, kurtosis = (
        sum(count * z**power for count, z in zip(counts, standardised, strict=True)) / pairs
        for power in (3, 4)
    )
    # The delta method: nElo divides by a deviation that is itself estimated.
    t_variance = max(1 - t_value * skewness + t_value**2 * (kurtosis - 1) / 4, 0)
    return Estimate(
        elo=elo_of(mean),
        elo_error=(elo_of(mean + Z_95 * error) - elo_of(mean - Z_95 * error)) / 2,
        nelo=NELO_SCALE * t_value / math.sqrt(2),
        nelo_error=NELO_SCALE * Z_95 * math.sqrt(t_variance / (2 * pairs)),
        los=NormalDist().cdf((mean - 0.5) / error),
    )
