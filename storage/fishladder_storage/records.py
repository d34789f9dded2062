"""The ledger's rows. Each class is a table, and its fields are the columns, in order."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

Verdict = Literal["pending", "promoted", "rejected", "inconclusive"]
MatchKind = Literal["gate", "rating", "anchor"]
Action = Literal["pause", "resume", "stop", "submit", "rollback", "set"]


class Record:
    table: ClassVar[str]


@dataclass
class Generation(Record):
    """Generation 0 is where the run starts, and counts as promoted."""

    table = "generations"
    number: int
    parent: int | None
    origin: Literal["start", "trained", "submitted"]
    arch: str  # Or the name of a hand-made evaluation, which has no net file.
    sha256: str | None
    created: float
    verdict: Verdict = "pending"
    ptnml: list[int] = field(default_factory=lambda: [0] * 5)
    bounds: list[float] | None = None
    llr: float | None = None
    rating: float | None = None
    rating_error: float | None = None
    positions: int = 0  # The run's totals when this generation was made.
    cpu_seconds: float = 0.0
    device: str | None = None
    note: str = ""


@dataclass
class Unit(Record):
    """A numbered piece of self-play. It is planned first, and has a file once it is played."""

    table = "units"
    number: int
    round: int
    player: int
    seed: int
    positions: int
    nodes: int
    chess960: bool
    sha256: str | None = None
    digest: str | None = None  # Of the rows, so it outlasts a change of Parquet writer.
    signature: int | None = None
    size: int = 0
    kept: int = 0
    games: int = 0
    cpu_seconds: float = 0.0


@dataclass
class Training(Record):
    """How a generation was trained."""

    table = "trainings"
    generation: int
    round: int
    first_unit: int
    last_unit: int
    window_positions: int
    epochs: float
    learning_rate: float
    cpu_seconds: float
    training_losses: list[float]
    validation_losses: list[float]


@dataclass
class Match(Record):
    """A gate or a rating match. Its rules are fixed before the first pair."""

    table = "matches"
    id: int
    kind: MatchKind
    generation: int
    opponent: int | None  # A generation, or None for an anchor.
    anchor: str | None  # As a PLAYER.
    max_pairs: int
    nodes: int  # Zero in a match on time.
    seconds: float  # For each move, or for the game if there is an increment.
    increment: float | None
    chess960: bool
    signature: int
    finished: bool = False
    ptnml: list[int] = field(default_factory=lambda: [0] * 5)
    llr_path: list[list[float]] = field(default_factory=list)  # [pairs, LLR]


@dataclass
class Game(Record):
    """One game of a gate. The candidate has White in the even-numbered ones."""

    table = "games"
    generation: int
    number: int
    fen: str
    chess960: bool
    result: int  # 1, 0 or -1, for White.
    ending: int  # An `Ending`.
    moves: bytes  # Two bytes each, from python-chess's `Move.pack`.
    scores: list[int]  # Centipawns for the side that moved.


@dataclass
class Event(Record):
    table = "events"
    id: int
    time: float
    level: Literal["info", "warning", "error"]
    message: str


@dataclass
class Command(Record):
    """An operator's order. `applied_round` is the round that was next when the loop obeyed it."""

    table = "commands"
    id: int
    time: float
    action: Action
    arguments: dict[str, Any]
    applied_round: int | None = None
