"""Writes docs/settings.md from the model and the presets, so that it cannot drift from them."""

import json
from typing import Any, get_args

from fishladder_services.settings.model import (
    FIELDS,
    FIXED_AT_START,
    STEERABLE_OVER_HTTP,
    Preset,
    flatten,
)
from fishladder_services.settings.resolve import new_settings

_OPENING = """\
<!-- Made by: uv run python -m fishladder_services.settings.manual > docs/settings.md -->
# Settings

A new run takes its preset, then the TOML file named by `--config`, then each `--set KEY=VALUE`.
It writes the result to its `config.toml`, which repeats the run when given to `--config`.
Don't edit that file: `fishladder set DIR KEY=VALUE` changes a run, from its next step on.

A preset's **schedule** changes settings as the run grows. A stage begins once the run has planned
`from_positions` positions, and keeps the changes of earlier stages. A setting that you name, in a
file, by `--set` or by `set`, holds from then on, and the schedule no longer moves it. A file with
a schedule of its own replaces the preset's:

```toml
preset = "standard"
train.arch = "piece-64"

[[schedule]]
from_positions = 20_000_000
train.arch = "piece-256"
gate.bounds = [0, 20]
```

A run that starts from a trained net keeps that net's architecture, unless you set `train.arch`.
It joins the preset's schedule at the last stage whose nets are no wider, since the earlier ones
would make it forget. For the same reason, until it has played as many positions as it skipped, it
trains at a tenth of that stage's learning rate, for one epoch of all its positions.

**On a plateau**, when `gate.patience` candidates in a row have not been promoted, the run adds a
stage of its own, and says so in its log, on the dashboard and in `status`. `selfplay.nodes` (up to
5,000) and `gate.max_pairs` double, and `train.learning_rate` and the gap between the gate's bounds
shrink by a quarter. H0 and the error rates never change. Each value holds until a later stage sets
it. A setting that you have named, or that no stage sets, is left alone.
"""


def settings_manual() -> str:
    standard = flatten(new_settings({}, {}).model_dump(mode="json"))
    rows = [
        [f"`{key}`", _code(standard[key]), _how_it_changes(key), field.description or ""]
        for key, field in FIELDS.items()
        if key != "schedule"
    ]
    parts = [
        _OPENING,
        "## Every setting\n",
        _table(["Key", "`standard` begins with", "Changed by", "Meaning"], rows),
        "## Presets\n\nEach table shows where a preset differs from the column above.\n",
    ]
    for preset in get_args(Preset):
        parts += [f"### {preset}\n", _preset_table(preset, standard)]
    return "\n".join(parts)


def _preset_table(preset: str, standard: dict[str, Any]) -> str:
    settings = new_settings({"preset": preset}, {})
    first = flatten(settings.model_dump(mode="json", exclude={"preset", "schedule"}))
    stages = {0: {key: value for key, value in first.items() if value != standard[key]}}
    stages |= {stage.from_positions: stage.changes for stage in settings.schedule}
    rows = [
        [f"{start:,}", ", ".join(f"`{key} = {json.dumps(changes[key])}`" for key in changes)]
        for start, changes in stages.items()
        if changes
    ]
    return _table(["From positions", "Settings"], rows)


def _how_it_changes(key: str) -> str:
    if key in FIXED_AT_START:
        return "a new run"
    return "`set`, HTTP" if key in STEERABLE_OVER_HTTP else "`set DIR`"


def _code(value: object) -> str:
    return f"`{json.dumps(value)}`"


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


if __name__ == "__main__":
    print(settings_manual(), end="")
