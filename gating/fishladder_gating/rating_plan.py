"""Which matches rate a new champion."""

from collections.abc import Sequence

_DISTANCE_GROWTH = 3
_FAR_ROOT_SHARE = 0.25  # Generation 0 soon loses every game, and then tells little.
_MIN_PAIRS = 4


def plan_rating(ancestors: Sequence[int], pairs: int) -> dict[int, int]:
    """How many pairs the champion plays against which ancestors: about `pairs` in all.

    `ancestors` runs from generation 0 to the champion's parent. The opponents are those 1, 3,
    9, ... steps back, and generation 0. Play each as a `Match` without bounds, to its end, on a
    `Purpose.RATING` stream of its own. Keep one node budget for all the rating games of a run,
    because the fit gives each generation one strength.
    """
    shares = {ancestors[0]: 1.0 if len(ancestors) <= _DISTANCE_GROWTH else _FAR_ROOT_SHARE}
    distance = 1
    while distance < len(ancestors):
        shares[ancestors[-distance]] = 1 / distance**0.25
        distance *= _DISTANCE_GROWTH
    total = sum(shares.values())
    return {
        opponent: max(_MIN_PAIRS, round(pairs * share / total))
        for opponent, share in sorted(shares.items(), reverse=True)
    }


def anchors_are_due(promotions: int, every: int) -> bool:
    """Whether the champion from the run's `promotions`-th promotion plays the anchors.

    Anchors play on time (`Limits(movetime=...)`), as engines count nodes each in their own way.
    """
    return every > 0 and promotions % every == 0
