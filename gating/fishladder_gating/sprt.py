"""Fishtest's pentanomial GSPRT in normalized Elo, with plain bounds."""

import math
from dataclasses import dataclass
from typing import Literal

from fishladder_engine.errors import InputError
from fishladder_gating.pentanomial import (
    NELO_SCALE,
    PAIR_SCORES,
    Ptnml,
    fill_empty_cells,
    mean_and_variance,
)

Hypothesis = Literal["H0", "H1"]

ALPHA = BETA = 0.05
LOWER_LLR = math.log(BETA / (1 - ALPHA))
UPPER_LLR = math.log((1 - BETA) / ALPHA)
MAX_BOUND = 200  # Past about 230 nElo the solver has no starting point.
_MAX_ROUNDS = 200
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Bounds:
    """The two hypotheses, in normalized Elo: H0 is `low` and H1 is `high`."""

    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> Bounds:
        try:
            low, high = map(float, text.strip("[]<>() ").split(","))
        except ValueError:
            raise InputError(
                f"{text!r} is not a pair of bounds: write LO,HI, such as 0,5"
            ) from None
        return cls(low, high)

    def __post_init__(self) -> None:
        if not -MAX_BOUND <= self.low < self.high <= MAX_BOUND:
            raise InputError(
                f"bounds {self.low:g},{self.high:g}: the first must be below the second, "
                f"and both between -{MAX_BOUND} and {MAX_BOUND} normalized Elo"
            )

    def llr(self, ptnml: Ptnml) -> float:
        """The exact log-likelihood ratio of H1 to H0. Finite for any counts."""
        counts = fill_empty_cells(ptnml)
        seen = [count / sum(counts) for count in counts]
        under_h0, under_h1 = (_likeliest(seen, _t_value(nelo)) for nelo in (self.low, self.high))
        cells = zip(counts, under_h0, under_h1, strict=True)
        return sum(count * math.log(h1 / h0) for count, h0, h1 in cells)

    def pairs_to_nearest_decision(self, llr: float) -> int:
        """About how soon a run of lopsided pairs could end the test."""
        typical_step = _t_value(self.high - self.low)
        return math.ceil(min(UPPER_LLR - llr, llr - LOWER_LLR) / max(typical_step, _TOLERANCE))


def accepted(llr: float) -> Hypothesis | None:
    if llr > UPPER_LLR:
        return "H1"
    return "H0" if llr < LOWER_LLR else None


def _t_value(nelo: float) -> float:
    return nelo * math.sqrt(2) / NELO_SCALE


def _likeliest(seen: list[float], t_value: float) -> list[float]:
    """The distribution with (mean - 1/2) / deviation = `t_value` that best explains `seen`.

    Each round makes that constraint linear around the last answer and solves it exactly.
    """
    fitted = [1 / len(seen)] * len(seen)
    for _ in range(_MAX_ROUNDS):
        mean, variance = mean_and_variance(fitted)
        spread = t_value / (2 * math.sqrt(variance))
        slopes = [score - 0.5 - spread * (variance + (score - mean) ** 2) for score in PAIR_SCORES]
        cells = list(zip(seen, slopes, strict=True))
        multiplier = _lagrange_multiplier(cells)
        previous, fitted = fitted, [share / (1 + multiplier * slope) for share, slope in cells]
        if math.dist(previous, fitted) < _TOLERANCE:
            break
    return fitted


def _lagrange_multiplier(cells: list[tuple[float, float]]) -> float:
    """The x with sum(share * slope / (1 + x * slope)) = 0, between that sum's two poles.

    Newton's method inside a shrinking bracket: SciPy's import alone would outlast many a gate.
    """
    low = -1 / max(slope for _, slope in cells)
    high = -1 / min(slope for _, slope in cells)
    x = 0.0
    for _ in range(_MAX_ROUNDS):
        value = steepness = 0.0
        for share, slope in cells:
            term = slope / (1 + x * slope)
            value += share * term
            steepness += share * term * term
        low, high = (x, high) if value > 0 else (low, x)
        guess = x + value / steepness
        if abs(value) < 1e-15 or guess == x:
            break
        x = guess if low < guess < high else (low + high) / 2
    return x
