"""From a preset, a file and KEY=VALUE words to checked settings, and back to a file."""

import difflib
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import ValidationError

from fishladder_engine.arch import Arch
from fishladder_engine.errors import InputError
from fishladder_services.settings.model import (
    CONFIG_VERSION,
    FIELDS,
    FIXED_AT_START,
    Preset,
    Settings,
    flatten,
    nest,
)
from fishladder_services.settings.schedule import joined_late, settings_at

_PRESETS = Path(__file__).with_name("presets")
_MAX_CONFIG_BYTES = 1 << 20
_HEADER = "# The settings that this run began with. Change a run with `fishladder set`.\n"


def parse_assignments(words: Sequence[str]) -> dict[str, Any]:
    """A value is TOML, or else plain text: `train.arch=piece-64` needs no quotes."""
    changes = {}
    for word in words:
        key, equals, text = (part.strip() for part in word.partition("="))
        if not equals:
            raise InputError(f"{word!r} is not KEY=VALUE, such as selfplay.nodes=200")
        try:
            changes[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[key] = text
    return changes


def read_config(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_CONFIG_BYTES:
        raise InputError(f"{path} is too large to be a settings file")
    try:
        values = flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
    if values.get("format", CONFIG_VERSION) != CONFIG_VERSION:
        raise InputError(f"{path} is in format {values['format']}, from a newer fishladder")
    return values


def config_text(settings: Settings) -> str:
    tables = settings.model_dump(mode="json", exclude={"schedule"})
    stages = [
        f"\n[[schedule]]\nfrom_positions = {stage.from_positions:_}\n"
        + tomli_w.dumps(stage.changes)
        for stage in settings.schedule
    ]
    # Without its own schedule, the file would get the preset's.
    return _HEADER + ("" if stages else "schedule = []\n") + tomli_w.dumps(tables) + "".join(stages)


def new_settings(
    config: Mapping[str, Any], changes: Mapping[str, Any], trained: Arch | None = None
) -> Settings:
    """The preset, then the config file, then the command line's changes.

    `trained` is the architecture of the net that the run starts from, if that has learned anything.
    """
    preset = changes.get("preset", config.get("preset", "standard"))
    if preset not in get_args(Preset):
        raise InputError(f"there is no preset {preset!r}: choose {', '.join(get_args(Preset))}")
    settings = _checked({"preset": preset, **read_config(_PRESETS / f"{preset}.toml")})
    if trained:
        # The preset's first small nets and large steps would throw away what this one knows.
        if "schedule" not in {*config, *changes}:
            settings = joined_late(settings, trained)
        settings = _overridden(settings, {"train.arch": str(trained)})
    return _overridden(_overridden(settings, config), changes)


def config_settings(config: Mapping[str, Any]) -> Settings:
    """The file alone, with no preset below it."""
    return _checked(dict(config))


def changed_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """The settings of a run that has begun, with `changes`."""
    changed = _overridden(settings, changes)
    before, after = (flatten(each.model_dump()) for each in (settings, changed))
    for key in FIXED_AT_START:
        if before[key] != after[key]:
            raise InputError(f"this run began with {key} = {before[key]}, which cannot change")
    return changed


def checked_values(changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` as JSON values of the right types, each within its range."""
    values = flatten(_checked(dict(changes)).model_dump(mode="json"))
    return {key: values[key] for key in changes}


def _overridden(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A setting that is given by name holds throughout, so the stages lose their say in it."""
    stages = [
        {"from_positions": stage.from_positions, **kept}
        for stage in settings.schedule
        if (kept := {key: value for key, value in stage.changes.items() if key not in changes})
    ]
    return _checked({**flatten(settings.model_dump()), "schedule": stages, **changes})


def _checked(flat: dict[str, Any]) -> Settings:
    _refuse_unknown(flat)
    try:
        settings = Settings.model_validate(nest(flat))
        for stage in settings.schedule:
            _refuse_unknown(stage.changes)
            if fixed := sorted(stage.changes.keys() & {*FIXED_AT_START, "schedule"}):
                raise InputError(f"the schedule cannot change {fixed[0]}")
            settings_at(settings, stage.from_positions)
    except ValidationError as error:
        first = error.errors()[0]
        key, problem = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise InputError(f"{key} = {first['input']!r}: {problem}" if key else problem) from error
    if settings.format != CONFIG_VERSION:
        raise InputError(f"format = {settings.format}: this fishladder knows {CONFIG_VERSION}")
    return settings


def _refuse_unknown(flat: Mapping[str, Any]) -> None:
    for key in flat:
        if key not in FIELDS:
            same_name = [known for known in FIELDS if known.endswith(f".{key.lower()}")]
            guesses = same_name or difflib.get_close_matches(key.lower(), FIELDS, n=1)
            hint = f"did you mean {' or '.join(guesses)}?" if guesses else "see docs/settings.md"
            raise InputError(f"there is no setting {key!r}; {hint}")
