"""What the settings are at each point of a run. It follows the positions, never the clock."""

import hashlib
import math

from fishladder_engine.arch import Arch
from fishladder_services.settings.model import Selfplay, Settings, Stage, flatten, nest

_GENTLE_RATE_DIVISOR = 10


def settings_at(settings: Settings, positions: int) -> Settings:
    """With every stage applied that `positions` has reached."""
    flat = flatten(settings.model_dump(exclude={"schedule"}))
    for stage in settings.schedule:
        if stage.from_positions <= positions:
            flat |= stage.changes
    return Settings.model_validate(nest(flat))


def joined_late(settings: Settings, arch: Arch) -> Settings:
    """The schedule from the last stage whose nets are no wider than `arch`.

    The run lacks the positions that it skips. Until it has as many, it trains gently, or the net
    would trade what it knows for the noise of a few games.
    """
    skipped = 0
    for stage in settings.schedule:
        if Arch.parse(settings_at(settings, stage.from_positions).train.arch).width <= arch.width:
            skipped = stage.from_positions
    if not skipped:
        return settings
    joined = settings_at(settings, skipped)
    usual = flatten(joined.model_dump())
    gentle = {
        "train.learning_rate": round(joined.train.learning_rate / _GENTLE_RATE_DIVISOR, 9),
        "train.window": 1.0,
        "train.max_epochs": 1.0,
    }
    caught_up = Stage(from_positions=skipped, **{key: usual[key] for key in gentle})
    later = (
        stage.model_copy(update={"from_positions": stage.from_positions - skipped})
        for stage in settings.schedule
        if stage.from_positions > skipped
    )
    least = round_positions(joined.selfplay, skipped)
    changes = gentle | {"selfplay.min_positions": least, "schedule": (caught_up, *later)}
    return Settings.model_validate(nest(usual | changes))


def round_positions(selfplay: Selfplay, positions_before: int) -> int:
    grown = max(selfplay.min_positions, round(selfplay.growth * positions_before))
    return min(grown, selfplay.max_positions)


def cut_into_units(selfplay: Selfplay, whole_round: int, positions: int) -> list[int]:
    """The sizes of the units for `positions` of a round that holds `whole_round`."""
    if positions <= 0:
        return []
    usual = max(selfplay.min_unit_positions, whole_round // selfplay.units)
    count = max(1, positions // usual, math.ceil(positions / selfplay.max_unit_positions))
    size, larger = divmod(positions, count)
    return [size + 1] * larger + [size] * (count - larger)


def derived_seed(run_seed: int, purpose: str, number: int) -> int:
    """Unrelated 62-bit seeds, so that runs 1 and 2 share no unit."""
    digest = hashlib.sha256(f"{run_seed}/{purpose}/{number}".encode()).digest()
    return int.from_bytes(digest[:8]) >> 2
