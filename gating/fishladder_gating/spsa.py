"""SPSA: tuning many numbers at once, from games between two opposite random changes of them all."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass

PROBE_SHARE = 0.25  # Of a number's first value: far enough for a few thousand games to tell.
WANDER = (
    0.6  # How many probes a number that does not matter will typically have strayed at the end.
)


@dataclass(frozen=True)
class Probe:
    signs: Mapping[str, int]
    plus: Mapping[str, int]
    minus: Mapping[str, int]


class Spsa:
    """`pairs` is the length planned. A longer tuning takes smaller steps, to wander no more."""

    def __init__(self, start: Mapping[str, int], highest: int, pairs: int, seed: int) -> None:
        self._values = {name: float(value) for name, value in start.items()}
        self._spans = {name: max(PROBE_SHARE * value, 1) for name, value in start.items()}
        self._highest, self._rate = highest, WANDER / math.sqrt(pairs)
        self._draws = random.Random(f"spsa/{seed}")

    @property
    def values(self) -> dict[str, int]:
        return {name: round(value) for name, value in self._values.items()}

    def probe(self) -> Probe:
        signs = {name: self._draws.choice((-1, 1)) for name in self._values}
        plus, minus = (
            {name: round(self._moved(name, side * sign)) for name, sign in signs.items()}
            for side in (1, -1)
        )
        return Probe(signs, plus, minus)

    def learn(self, probe: Probe, lead: int) -> None:
        """`lead` is the games that `plus` won against `minus`, less those that it lost."""
        for name, sign in probe.signs.items():
            self._values[name] = self._moved(name, self._rate * lead * sign)

    def _moved(self, name: str, spans: float) -> float:
        return min(max(self._values[name] + spans * self._spans[name], 0), self._highest)
