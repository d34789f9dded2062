"""Every setting, with its range and meaning. docs/settings.md is generated from this."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fishladder_engine.arch import Arch
from fishladder_gating.gate import open_gate
from fishladder_gating.sprt import Bounds
from fishladder_trainer.settings import BATCH_STEP, MAX_BATCH

CONFIG_VERSION = 1
MAX_COUNT = 10**15
MAX_NODES = 10**8
MAX_PAIRS = 10**7

Preset = Literal["quick", "standard", "long"]


def _checked_bounds(bounds: tuple[float, float]) -> tuple[float, float]:
    open_gate(Bounds(*bounds), max_pairs=1)
    return bounds


def _pair(value: object) -> object:
    """`0,30`, as `match --sprt` takes it, is as good as `[0, 30]`."""
    return value.split(",") if isinstance(value, str) else value


def _list(value: object) -> object:
    return [value] if isinstance(value, str) else value


ArchName = Annotated[str, AfterValidator(lambda text: str(Arch.parse(text)))]
GateBounds = Annotated[tuple[float, float], BeforeValidator(_pair), AfterValidator(_checked_bounds)]
Players = Annotated[tuple[str, ...], BeforeValidator(_list)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        is_switch = cls.model_fields[info.field_name or ""].annotation is bool
        if isinstance(value, bool) and not is_switch:
            raise ValueError("this setting is not a switch")
        return value


class Selfplay(Section):
    nodes: int = Field(default=100, ge=1, le=MAX_NODES)
    """Soft node limit for each move."""
    min_positions: int = Field(default=200_000, ge=100, le=MAX_COUNT)
    """Kept positions in the smallest round, which is the first."""
    max_positions: int = Field(default=50_000_000, ge=100, le=MAX_COUNT)
    """Kept positions in the largest round."""
    growth: float = Field(default=0.14, ge=0, le=4)
    """A round adds this share of all positions so far, within its least and its most."""
    units: int = Field(default=32, ge=1, le=100_000)
    """A round is cut into this many units of work. Keep it at several times the workers."""
    min_unit_positions: int = Field(default=10_000, ge=10, le=2_000_000)
    """The smallest unit. Smaller shards compress badly."""
    max_unit_positions: int = Field(default=250_000, ge=10, le=2_000_000)
    """The largest unit, which is what a stop or a lost worker wastes."""
    ahead: float = Field(default=0.4, ge=0, le=0.9)
    """The share of the next round that spare workers play while the trainer runs."""
    chess960: bool = False
    """Start self-play, gate and rating games from Chess960 positions."""


class Train(Section):
    arch: ArchName = "piece-64"
    """The candidates' ARCH."""
    window: float = Field(default=0.67, gt=0, le=1)
    """Train on this share of all positions, the newest. A round's own are always in it."""
    max_window_positions: int = Field(default=400_000_000, ge=100, le=MAX_COUNT)
    """The most positions in the window."""
    reuse: float = Field(default=24, gt=0, le=10_000)
    """Samples drawn from the window for each new position of the round."""
    max_epochs: float = Field(default=16, ge=0.01, le=1000)
    """The most passes over the window."""
    learning_rate: float = Field(default=0.0015, gt=0, le=1)
    """AdamW's peak rate when the trainer goes on from earlier weights."""
    first_learning_rate: float = Field(default=0.004, gt=0, le=1)
    """The peak rate when it starts from random weights."""
    batch_size: int = Field(default=4096, ge=BATCH_STEP, le=MAX_BATCH, multiple_of=BATCH_STEP)
    """Samples in each step."""
    td_lambda: float = Field(default=0.8, ge=0, le=1)
    """The target: 0 is the search's score, 1 the game's result, and between them TD(lambda)."""
    result_weight: float = Field(default=0, ge=0, le=1)
    """The share of the game's bare result that is then blended into the target."""
    weight_decay: float = Field(default=0.01, ge=0, le=1)
    """AdamW's weight decay."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU if the Ray cluster has a usable one. `cuda` fails without one."""
    threads: int = Field(default=0, ge=0, le=1024)
    """The CPU trainer's threads; 0 takes half the workers, up to 8. The net is the same."""
    memory_mb: int = Field(default=2048, ge=64, le=1 << 24)
    """A window that needs more memory than this is streamed."""


class Gate(Section):
    bounds: GateBounds = (0, 30)
    """The SPRT's H0 and H1, in normalized Elo. H0 is never below 0."""
    max_pairs: int = Field(default=2000, ge=1, le=MAX_PAIRS)
    """A test that gets this far is `inconclusive`, and does not promote."""
    nodes: int = Field(default=1000, ge=1, le=MAX_NODES)
    """Nodes a move for a `piece-64` net. Others get what they search in the same time."""
    clock: float = Field(default=0, ge=0, le=86_400)
    """Seconds a game. Above 0, the gate is on a real clock, and the run no longer repeats."""
    increment: float = Field(default=0, ge=0, le=3600)
    """Seconds added to that clock after each move."""
    patience: int = Field(default=5, ge=0, le=10_000)
    """After so many failed candidates in a row, the schedule adapts. 0 turns that off."""
    stored_pairs: int = Field(default=50, ge=0, le=MAX_PAIRS)
    """The moves of this many pairs of each gate are kept, for the dashboard and its PGN."""


class Rating(Section):
    pairs: int = Field(default=200, ge=0, le=MAX_PAIRS)
    """Pairs that each new champion plays against its ancestors; 0 turns ratings off."""
    nodes: int = Field(default=1000, ge=1, le=MAX_NODES)
    """As `gate.nodes`. Fixed for the run, because all its ratings are fitted together."""
    anchors: Players = ("classic",)
    """PLAYERs that champions also meet, such as `["classic", "uci:stockfish"]`."""
    anchor_every: int = Field(default=5, ge=1, le=10_000)
    """Every so many promotions, the new champion plays the anchors; `classic` it always plays."""
    anchor_pairs: int = Field(default=20, ge=1, le=MAX_PAIRS)
    """Pairs against each anchor."""
    anchor_movetime_ms: int = Field(default=20, ge=1, le=600_000)
    """Time a move in those games. Against `classic` they go by `rating.nodes`."""


class Storage(Section):
    min_free_mb: int = Field(default=500, ge=0, le=MAX_COUNT)
    """The run waits while its disk has less room than this."""
    budget_gb: float = Field(default=0, ge=0, le=10**9)
    """Beyond this, the oldest shards that no later window needs go for good. 0 keeps them all."""


class Stage(Section):
    """Changes that hold once the run has planned `from_positions` positions."""

    model_config = ConfigDict(extra="allow")
    from_positions: int = Field(ge=0, le=MAX_COUNT)

    @property
    def changes(self) -> dict[str, Any]:
        return flatten(self.model_extra or {})


class Settings(Section):
    format: int = CONFIG_VERSION
    """The version of this file's format."""
    preset: Preset = "standard"
    """The preset that supplies whatever is not set."""
    seed: int = Field(default=1, ge=0, le=2**63 - 1)
    """Every game and every shuffle of the run follows from it."""
    start: str = "material"
    """Generation 0: `material`, `classic`, `random`, `shipped`, a net file, a run or its URL."""
    selfplay: Selfplay = Selfplay()
    train: Train = Train()
    gate: Gate = Gate()
    rating: Rating = Rating()
    storage: Storage = Storage()
    schedule: tuple[Stage, ...] = ()
    """Stages, each with `from_positions` and the settings that change from there on."""

    @model_validator(mode="after")
    def _stages_are_in_order(self) -> Self:
        starts = [stage.from_positions for stage in self.schedule]
        if starts != sorted(set(starts)):
            raise ValueError("each stage of the schedule must start later than the one before")
        return self


def flatten(tables: dict[str, Any]) -> dict[str, Any]:
    """`{"gate": {"nodes": 5}}` as `{"gate.nodes": 5}`."""
    flat = {}
    for name, value in tables.items():
        if isinstance(value, dict):
            flat.update({f"{name}.{key}": inner for key, inner in value.items()})
        else:
            flat[name] = value
    return flat


def nest(flat: dict[str, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key, value in flat.items():
        section, dot, name = key.rpartition(".")
        (tables.setdefault(section, {}) if dot else tables)[name] = value
    return tables


SECTIONS: dict[str, type[Section]] = {
    name: type(field.default)
    for name, field in Settings.model_fields.items()
    if isinstance(field.default, Section)
}
FIELDS = {name: field for name, field in Settings.model_fields.items() if name not in SECTIONS} | {
    f"{section}.{name}": field
    for section, model in SECTIONS.items()
    for name, field in model.model_fields.items()
}
FIXED_AT_START = ("format", "preset", "seed", "start", "rating.nodes")
# Numbers and choices only: nothing that names a program, a file or a URL.
STEERABLE_OVER_HTTP = tuple(
    key for key in FIELDS if key not in (*FIXED_AT_START, "rating.anchors", "schedule")
)
