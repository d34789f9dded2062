"""A job, its attempts on workers, and when an attempt is late."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fishladder_engine.errors import FishladderError
from fishladder_workers.roster import Node
from fishladder_workers.task import Outcome

GRACE_SECONDS = 15.0  # A new worker has to load the engine first.
_SLOWDOWN_ALLOWED = 4
_FIRST_RATIOS, _RATIOS_KEPT = (1.0, 1.0, 1.0), 32


class JobLost(FishladderError):
    """A job that was tied to one node came to nothing there. Another node may do better."""


class Pace:
    """How long a function's calls take: the caller's estimate, corrected by those that ended."""

    def __init__(self, estimate: Callable[..., float]) -> None:
        self.estimate = estimate
        self._ratios = deque(_FIRST_RATIOS, _RATIOS_KEPT)

    def add(self, estimate: float, seconds: float) -> None:
        self._ratios.append(seconds / estimate)

    def patience(self, estimate: float) -> float:
        upper_quartile = sorted(self._ratios)[len(self._ratios) * 3 // 4]
        return GRACE_SECONDS + _SLOWDOWN_ALLOWED * upper_quartile * estimate


@dataclass(eq=False)
class Job[T]:
    """One call. It may be attempted several times, and the first outcome is the only one."""

    function: Callable[..., T]
    args: Sequence[Any]
    wait: Callable[[], None]  # Lets the pool work for a moment.
    cpus: int = 1
    gpus: int = 0
    node: Node | None = None  # The only one that may run it.
    is_single: bool = True  # Rather than one of a stream of short jobs.
    pace: Pace | None = None  # Without one it is never late.
    estimate: float = 0.0
    attempts: list[Attempt] = field(default_factory=list)  # Those under way.
    failed_on: list[Node] = field(default_factory=list)  # A node for each failure or delay.
    nodes_lost: int = 0
    is_abandoned: bool = False
    outcome: Outcome | None = None

    def done(self) -> bool:
        """As far as the pool has seen: it looks whenever it waits, for any job."""
        return self.outcome is not None

    @property
    def worker(self) -> str:
        """Who ran it, once it is done: a key of `Pool.activity`."""
        assert self.outcome
        return self.outcome.worker

    def result(self) -> T:
        """Wait for the call's value, or raise its error as a FishladderError."""
        while self.outcome is None:
            self.wait()
        if self.outcome.error:
            raise self.outcome.error
        value: T = self.outcome.value
        return value


@dataclass(eq=False)
class Attempt:
    job: Job[Any]
    node: Node
    cpus: int
    reference: Any  # Ray's.
    began: float
    deadline: float
    is_twin: bool
    has_twin: bool = False
