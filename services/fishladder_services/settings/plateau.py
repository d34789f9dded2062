"""What changes when a run has stopped gaining."""

from typing import Any

from fishladder_services.settings.model import Settings, Stage, flatten
from fishladder_services.settings.schedule import settings_at

_FINER = 0.75  # A test of H1 this much nearer takes about twice the pairs.
_MOST_NODES, _MOST_PAIRS, _LEAST_H1_GAP, _LEAST_RATE = 5000, 50_000, 4, 0.0002


def plateau_changes(settings: Settings, positions: int) -> dict[str, Any]:
    """Deeper games, gentler training and a finer gate, of all that the schedule still governs.

    H0 stays, so a promotion is as significant as before.
    """
    now = settings_at(settings, positions)
    nodes, rate, pairs = now.selfplay.nodes, now.train.learning_rate, now.gate.max_pairs
    low, high = now.gate.bounds
    wanted = {
        "selfplay.nodes": max(nodes, min(2 * nodes, _MOST_NODES)),
        "train.learning_rate": min(rate, max(float(f"{_FINER * rate:.2g}"), _LEAST_RATE)),
        "gate.bounds": [low, min(high, low + max(round(_FINER * (high - low)), _LEAST_H1_GAP))],
        "gate.max_pairs": max(pairs, min(2 * pairs, _MOST_PAIRS)),
    }
    governed = {key for stage in settings.schedule for key in stage.changes}
    present = flatten(now.model_dump(mode="json"))
    return {key: new for key, new in wanted.items() if key in governed and new != present[key]}


def with_stage(settings: Settings, positions: int, changes: dict[str, Any]) -> Settings:
    """The changes hold from `positions`, each until a later stage sets it."""
    stages = {stage.from_positions: stage.changes for stage in settings.schedule}
    stages[positions] = stages.get(positions, {}) | changes
    schedule = tuple(Stage(from_positions=start, **stages[start]) for start in sorted(stages))
    return settings.model_copy(update={"schedule": schedule})
