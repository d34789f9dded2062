"""Workers on Ray, which run any callable. Ray is imported only once a pool is entered."""

import os
import socket
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from fishladder_engine.errors import FishladderError
from fishladder_workers.ray_session import cluster_ray, local_ray

T = TypeVar("T")

_HEARTBEAT_SECONDS = 0.2
_RECOUNT_SECONDS = 5.0  # Nodes join and leave a cluster.
_RESULTS_AHEAD = 8  # For each worker: how far the others may run ahead of a slow task.


@dataclass
class Activity:
    """What one worker process has done for this pool."""

    tasks: int = 0
    failures: int = 0
    cpu_seconds: float = 0.0
    busy_seconds: float = 0.0
    since: float = field(default_factory=time.monotonic)  # When its first task began.


@dataclass(frozen=True)
class _Outcome:
    value: Any
    error: Exception | None
    worker: str
    cpu_seconds: float
    seconds: float


def _work(function: Callable[..., Any], *args: Any) -> _Outcome:
    """Runs on a worker. An error travels as a value, so that it arrives with the worker's name."""
    cpu_start, start = _cpu_seconds(), time.monotonic()
    value, failure = None, None
    try:
        value = function(*args)
    except FishladderError as error:
        failure = error
    except Exception as error:
        failure = FishladderError(f"a worker failed with {type(error).__name__}: {error}")
    worker = f"{socket.gethostname()}/{os.getpid()}"
    return _Outcome(value, failure, worker, _cpu_seconds() - cpu_start, time.monotonic() - start)


def _cpu_seconds() -> float:
    """Of this process and of its children that have ended, such as outside engines."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


class Job(Generic[T]):
    """One call on a worker. Ray runs it again if the worker dies."""

    def __init__(self, pool: "Pool", cpus: int) -> None:
        self._pool = pool
        self._cpus = cpus
        self._outcome: _Outcome | None = None

    def done(self) -> bool:
        """As far as the pool has seen: it looks whenever it waits, for any job."""
        return self._outcome is not None

    @property
    def worker(self) -> str:
        """Who ran it, once it is done: a key of `Pool.activity`."""
        assert self._outcome
        return self._outcome.worker

    def result(self) -> T:
        """Wait for the call's value, or raise its error as a FishladderError."""
        while self._outcome is None:
            self._pool._wait_for_any()
        if self._outcome.error:
            raise self._outcome.error
        value: T = self._outcome.value
        return value


class Pool:
    """`with Pool(workers) as pool:` starts Ray here; with an address it joins that cluster.

    `workers=None` takes every core. `heartbeat` is called several times a second while the pool
    waits, and may raise to end the wait.
    """

    def __init__(
        self,
        workers: int | None = None,
        ray_address: str | None = None,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        self.is_local = ray_address is None  # Then the workers see our files.
        self.activity: dict[str, Activity] = {}
        self._session = cluster_ray(ray_address) if ray_address else local_ray(workers)
        self._most_workers = workers
        self._heartbeat = heartbeat
        self._exit_stack = ExitStack()
        self._running: dict[Any, Job[Any]] = {}
        self._nodes: list[dict[str, float]] = []
        self._counted_at = -_RECOUNT_SECONDS

    def __enter__(self) -> Self:
        self._exit_stack.enter_context(self._session)
        import ray

        # By default a worker retires after each GPU task, and the next would compile again.
        self._task = ray.remote(max_calls=0)(_work)
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit_stack.close()

    @property
    def workers(self) -> int:
        cores = max(1, sum(self._resource("CPU")))
        return min(cores, self._most_workers or cores)

    @property
    def gpus(self) -> int:
        return sum(self._resource("GPU"))

    @property
    def largest_node(self) -> int:
        """The most cores that one job can have."""
        return min(self.workers, max([1, *self._resource("CPU")]))

    def share(self, value: T) -> T:
        """A handle that arrives as `value` when passed as an argument, and travels only once."""
        import ray

        handle: Any = ray.put(value)
        return handle  # type: ignore[no-any-return]

    def submit(
        self, function: Callable[..., T], *args: Any, cpus: int = 1, gpus: int = 0
    ) -> Job[T]:
        job: Job[T] = Job(self, cpus)
        self._running[self._task.options(num_cpus=cpus, num_gpus=gpus).remote(function, *args)] = (
            job
        )
        return job

    def in_order(
        self, function: Callable[..., T], arguments: Iterable[tuple[Any, ...]]
    ) -> Generator[T, None, None]:
        """Call `function` with each tuple, on all workers, and yield in the tuples' order.

        Once closed it starts nothing more. The few calls under way run out unseen, since
        cancelling one could interrupt a worker in the middle of an import.
        """
        return (job.result() for job in self.jobs_in_order(function, arguments))

    def jobs_in_order(
        self, function: Callable[..., T], arguments: Iterable[tuple[Any, ...]]
    ) -> Generator[Job[T], None, None]:
        """As `in_order`, but yields the finished jobs."""
        waiting = iter(arguments)
        jobs: deque[Job[T]] = deque()
        while True:
            while len(jobs) < self.workers * _RESULTS_AHEAD and (not jobs or self._has_room()):
                if (args := next(waiting, None)) is None:
                    break
                jobs.append(self.submit(function, *args))
            if not jobs:
                return
            if jobs[0].done():
                yield jobs.popleft()
            else:
                self._wait_for_any()

    def _has_room(self) -> bool:
        """Spare calls in the queue keep the workers busy while we handle their results.

        They would also snatch each core that a job for several cores is waiting for.
        """
        cpus = [job._cpus for job in self._running.values()]
        spare = max(1, self.workers // 4) if max(cpus, default=1) == 1 else 0
        return sum(cpus) < self.workers + spare

    def _wait_for_any(self) -> None:
        """Until a job has ended, or the next heartbeat is due."""
        import ray

        self._heartbeat()
        running = list(self._running)
        ray.wait(running, timeout=_HEARTBEAT_SECONDS)
        ended, _ = ray.wait(running, num_returns=len(running), timeout=0)
        for reference in ended:
            try:
                outcome = ray.get(reference)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().partition("\n")[0]
                failure = FishladderError(f"a task was lost every time that it ran: {cause}")
                outcome = _Outcome(None, failure, "lost", 0.0, 0.0)
            self._running.pop(reference)._outcome = outcome
            began = time.monotonic() - outcome.seconds
            activity = self.activity.setdefault(outcome.worker, Activity(since=began))
            activity.tasks += 1
            activity.failures += outcome.error is not None
            activity.cpu_seconds += outcome.cpu_seconds
            activity.busy_seconds += outcome.seconds

    def _resource(self, name: str) -> list[int]:
        """How much of it each living node has."""
        import ray

        if time.monotonic() - self._counted_at >= _RECOUNT_SECONDS:
            nodes = ray.nodes()  # type: ignore[no-untyped-call]
            self._nodes = [node["Resources"] for node in nodes if node["Alive"]]
            self._counted_at = time.monotonic()
        return [int(node.get(name, 0)) for node in self._nodes]
