"""Ratings of a run's champions and anchors, fitted jointly to games that no verdict used."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from fishladder_gating.pentanomial import Z_95, Ptnml, estimate, fill_empty_cells, mean_and_variance

Floats = NDArray[np.float64]

_ELO_PER_LOGIT = 400 / math.log(10)
# A sweep has no finite maximum, so each player is tied this loosely to its first opponent.
_PRIOR_DEVIATION = 600 / _ELO_PER_LOGIT
# Two typical pairs, so that a short match cannot show a variance near zero by luck.
_VARIANCE_PRIOR = (0.28, 0.4, 0.64, 0.4, 0.28)
_FALSE_ALARM_RATE = 0.025
_MAX_NEWTON_STEPS = 100


@dataclass(frozen=True)
class RatingMatch:
    """A finished match of fixed length. Never a gate: stopping on a good score biases it."""

    generation: int
    opponent: int | str  # An ancestor's number, or an anchor's name.
    ptnml: Ptnml  # From `generation`'s side.


@dataclass(frozen=True)
class Rating:
    elo: float  # Above generation 0.
    error: float  # Half the width of the 95% interval.


@dataclass(frozen=True)
class Regression:
    generation: int
    ancestor: int
    elo: float  # Negative.
    error: float

    def __str__(self) -> str:
        return (
            f"generation {self.generation} is weaker than its ancestor {self.ancestor}: "
            f"{self.elo:+.0f} ± {self.error:.0f} Elo"
        )


def fit_ratings(matches: Iterable[RatingMatch]) -> dict[int | str, Rating]:
    """A rating for each generation and anchor that games link to generation 0, which is 0.

    Anchors play on a clock, so they are placed afterwards and move no generation's rating.
    """
    played = sorted((m for m in matches if any(m.ptnml)), key=lambda match: match.generation)
    linked: set[int | str] = {0}
    ladder = []
    for match in played:
        if match.opponent in linked:
            linked.add(match.generation)
            ladder.append(match)
    ratings = {0: Rating(0.0, 0.0), **_fit_ladder(ladder)}
    anchored = [m for m in played if isinstance(m.opponent, str) and m.generation in linked]
    for anchor in dict.fromkeys(match.opponent for match in anchored):
        ratings[anchor] = _place_anchor([m for m in anchored if m.opponent == anchor], ratings)
    return ratings


def find_regressions(matches: Iterable[RatingMatch]) -> list[Regression]:
    """The matches that a champion lost to an ancestor by more than chance explains.

    A champion that equals all its ancestors raises a false alarm at most 2.5% of the time.
    """
    ladder = [(m, m.opponent) for m in matches if isinstance(m.opponent, int) and any(m.ptnml)]
    opponents = Counter(match.generation for match, _ in ladder)
    regressions = []
    for match, ancestor in ladder:
        # The spread is taken around an even score, which keeps short matches from crying wolf.
        mean, variance = mean_and_variance(fill_empty_cells(match.ptnml))
        z_score = (mean - 0.5) * math.sqrt(sum(match.ptnml) / (variance + (mean - 0.5) ** 2))
        if NormalDist().cdf(z_score) < _FALSE_ALARM_RATE / opponents[match.generation]:
            found = estimate(match.ptnml)
            regressions.append(Regression(match.generation, ancestor, found.elo, found.elo_error))
    return regressions


def _fit_ladder(matches: Sequence[RatingMatch]) -> dict[int | str, Rating]:
    if not matches:
        return {}
    players: dict[int | str, int] = {0: 0}
    for match in matches:
        players.setdefault(match.generation, len(players))
    firsts = [players[match.generation] for match in matches]
    seconds = [players[match.opponent] for match in matches]
    fitted = _fit(firsts, seconds, [0.0] * len(matches), [match.ptnml for match in matches])
    return dict(zip(list(players)[1:], fitted, strict=True))


def _place_anchor(matches: Sequence[RatingMatch], ratings: dict[int | str, Rating]) -> Rating:
    champions = [ratings[match.generation] for match in matches]
    (rating,) = _fit(
        firsts=[1] * len(matches),
        seconds=[0] * len(matches),
        handicaps=[champion.elo / _ELO_PER_LOGIT for champion in champions],
        results=[match.ptnml[::-1] for match in matches],
    )
    shared_error = sum(champion.error for champion in champions) / len(champions)
    return Rating(rating.elo, math.hypot(rating.error, shared_error))


def _fit(
    firsts: list[int], seconds: list[int], handicaps: list[float], results: list[Ptnml]
) -> list[Rating]:
    """Players 1 and up by maximum likelihood in the logistic model, with player 0 held at zero.

    In each match the first player leads by its rating, less the second's, less the handicap.
    """
    first, second, handicap = np.array(firsts), np.array(seconds), np.array(handicaps)
    scores, games = np.array([_score_and_effective_games(ptnml) for ptnml in results]).T
    size = max(firsts) + 1
    prior = np.zeros(len(first))
    prior[np.unique(first, return_index=True)[1]] = _PRIOR_DEVIATION**-2
    logits = np.zeros(size)
    for _ in range(_MAX_NEWTON_STEPS):
        leads = logits[first] - logits[second] - handicap
        expected = (1 + np.tanh(leads / 2)) / 2
        pull = games * (scores - expected) - prior * leads
        gradient = np.bincount(first, pull, size) - np.bincount(second, pull, size)
        information = np.zeros((size, size))
        weights = games * expected * (1 - expected) + prior
        for rows, columns, sign in ((first, first, 1), (second, second, 1), (first, second, -1)):
            np.add.at(information, (rows, columns), sign * weights)
        np.add.at(information, (second, first), -weights)
        step = np.append(0.0, np.linalg.solve(information[1:, 1:], gradient[1:]))
        # Newton overshoots on lopsided matches unless no lead moves by more than one logit.
        largest_change = np.abs(step[first] - step[second]).max()
        logits += step / max(1.0, largest_change)
        if largest_change < 1e-9:
            break
    misfit = _misfit(scores, games, leads, spare_matches=len(first) - (size - 1))
    errors = Z_95 * np.sqrt(misfit * np.diag(np.linalg.inv(information[1:, 1:])))
    return [
        Rating(float(logit * _ELO_PER_LOGIT), float(error * _ELO_PER_LOGIT))
        for logit, error in zip(logits[1:], errors, strict=True)
    ]


def _score_and_effective_games(ptnml: Ptnml) -> tuple[float, float]:
    """The mean score, and how many independent decisive games would measure it as well."""
    smoothed = [count + prior for count, prior in zip(ptnml, _VARIANCE_PRIOR, strict=True)]
    mean, variance = mean_and_variance(smoothed)
    return mean_and_variance(ptnml)[0], sum(ptnml) * mean * (1 - mean) / variance


def _misfit(scores: Floats, games: Floats, leads: Floats, spare_matches: int) -> float:
    """The factor by which results scatter more than chance allows, as they do when A beats B,
    B beats C and A does not beat C by the sum. The variances are widened by it."""
    if not spare_matches:
        return 1.0
    deviance = sum(
        2 * games @ (share * (np.log(np.maximum(share, 1e-12)) + np.logaddexp(0, -lead)))
        for share, lead in ((scores, leads), (1 - scores, -leads))
    )
    return max(1.0, float(deviance) / spare_matches)
