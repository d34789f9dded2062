"""Where a run stands: what `status --json` prints and `/api/status` returns."""

from dataclasses import dataclass, field
from typing import Literal

from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Command, Event, Generation
from fishladder_storage.run_folder import RunFolder

State = Literal[
    "selfplay", "training", "gating", "rating", "paused", "waiting", "stopped", "failed"
]
WORK_KINDS = ("selfplay", "training", "gating", "rating")
FULL_DISK, FULL_DISK_BYTES = "the disk is full", 1_000_000


@dataclass
class Activity:
    """What the coordinator is doing. It writes this to the ledger every second."""

    state: State = "stopped"
    reason: str | None = None  # Why it waits, or why it failed.
    task: str | None = None
    progress: float | None = None  # From 0 to 1, where the end is known.
    seconds_left: float | None = None
    workers: int = 0
    bytes_per_hour: float = 0.0
    min_free_bytes: int = 0  # It waits below this.


@dataclass
class Worker:
    """One worker process, during the latest call of `run`."""

    name: str
    tasks: int
    failures: int
    cpu_seconds: float
    busy_share: float
    positions_per_second: float | None  # Of CPU time in self-play, as is the next.
    nodes_per_second: float | None


@dataclass
class Anchor:
    name: str
    rating: float
    rating_error: float


@dataclass(kw_only=True)
class Summary(Activity):
    """The part of the status whose size does not grow with the run."""

    name: str
    revision: int  # Grows whenever a generation is added, judged or rated.
    champion: int
    champion_generation: Generation
    latest_generation: Generation
    positions: int
    games: int
    cpu_seconds: float
    cpu_seconds_by_work: dict[str, float]
    shard_bytes: int
    free_bytes: int
    hours_until_disk_full: float | None
    anchors: list[Anchor]
    warnings: list[str]
    queued: list[str]  # Orders that the loop has yet to obey.


@dataclass(kw_only=True)
class Status(Summary):
    start: Generation  # Generation 0.
    generations: list[Generation] = field(default_factory=list)


def read_status(folder: RunFolder, ledger: Ledger) -> Status:
    with ledger.transaction("DEFERRED"):
        start, *generations = ledger.all(Generation, "ORDER BY number")
        return Status(**vars(read_summary(folder, ledger)), start=start, generations=generations)


def read_summary(folder: RunFolder, ledger: Ledger) -> Summary:
    with ledger.transaction("DEFERRED"):
        activity = _activity(folder, ledger)
        champion = ledger.champion()
        free_bytes, growth = folder.free_bytes(), activity.bytes_per_hour
        room = max(free_bytes - activity.min_free_bytes, 0)
        queued = ledger.all(Command, "WHERE applied_round IS NULL ORDER BY id")
        return Summary(
            **vars(activity),
            name=folder.root.resolve().name,
            revision=ledger.next_key(Event),
            champion=champion.number,
            champion_generation=champion,
            latest_generation=ledger.generation(ledger.next_key(Generation) - 1),
            positions=ledger.fact("positions", 0),
            games=ledger.fact("games", 0),
            cpu_seconds=ledger.fact("cpu_seconds", 0.0),
            cpu_seconds_by_work={
                kind: ledger.fact(f"{kind}_cpu_seconds", 0.0) for kind in WORK_KINDS
            },
            shard_bytes=ledger.fact("shard_bytes", 0),
            free_bytes=free_bytes,
            hours_until_disk_full=room / growth if growth else None,
            anchors=[Anchor(**anchor) for anchor in ledger.fact("anchors", [])],
            warnings=_warnings(ledger, champion),
            queued=[describe(command) for command in queued],
        )


def describe(command: Command) -> str:
    arguments = command.arguments
    match command.action:
        case "set":
            return "set " + ", ".join(f"{key} = {value}" for key, value in arguments.items())
        case "rollback":
            return f"roll back to generation {arguments['generation']}"
        case "submit":
            return f"gate the submitted {arguments['arch']} net {arguments['sha256'][:12]}"
    return command.action


def _warnings(ledger: Ledger, champion: Generation) -> list[str]:
    plateau = ledger.fact("last_plateau", 0)
    stalled = [ledger.generation(plateau).note] if plateau > champion.number else []
    return [*ledger.fact("regressions", {}).get(str(champion.number), []), *stalled]


def _activity(folder: RunFolder, ledger: Ledger) -> Activity:
    """A killed coordinator leaves its last words in the ledger, so the lock has the last say."""
    activity = Activity(**ledger.fact("activity", {}))
    has_ended = activity.state in ("stopped", "failed")
    if folder.is_running():
        if folder.free_bytes() < FULL_DISK_BYTES:  # It may have had no room to say so.
            return Activity("waiting", FULL_DISK)
        return Activity("waiting", "starting or shutting down") if has_ended else activity
    if activity.state == "failed":
        return activity
    if ledger.fact("paused"):
        return Activity(reason="it will start paused")
    return activity if has_ended else Activity(reason="it was killed, or its machine went down")
