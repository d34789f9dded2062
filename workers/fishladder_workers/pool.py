"""Workers on Ray, which run any callable. Ray is imported only once a pool is entered."""

import os
import socket
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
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


@dataclass(frozen=True)
class _Outcome:
    value: Any
    error: Exception | None
    worker: str
    cpu_seconds: float
    seconds: float


def _work(function: Callable[..., Any], *args: Any) -> _Outcome:
    """Runs on a worker. An error travels as a value, so that it arrives with the worker's name."""
    cpu_start, start = time.process_time(), time.monotonic()
    value, failure = None, None
    try:
        value = function(*args)
    except FishladderError as error:
        failure = error
    except Exception as error:
        failure = FishladderError(f"a worker failed with {type(error).__name__}: {error}")
    worker = f"{socket.gethostname()}/{os.getpid()}"
    return _Outcome(
        value, failure, worker, time.process_time() - cpu_start, time.monotonic() - start
    )


class Job(Generic[T]):
    """One call on a worker. Ray runs it again if the worker dies."""

    def __init__(self, pool: "Pool", reference: Any) -> None:
        self._pool = pool
        self._reference = reference
        self._outcome: _Outcome | None = None

    def done(self) -> bool:
        self._pool._collect([self], timeout=0)
        return self._outcome is not None

    def result(self) -> T:
        """Wait for the call's value, or raise its error as a FishladderError."""
        while self._outcome is None:
            self._pool._collect([self], _HEARTBEAT_SECONDS)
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
        return Job(self, self._task.options(num_cpus=cpus, num_gpus=gpus).remote(function, *args))

    def in_order(
        self, function: Callable[..., T], arguments: Iterable[tuple[Any, ...]]
    ) -> Generator[T, None, None]:
        """Call `function` with each tuple, on all workers, and yield in the tuples' order.

        Once closed it starts nothing more. The few calls under way run out unseen, since
        cancelling one could interrupt a worker in the middle of an import.
        """
        waiting = iter(arguments)
        jobs: deque[Job[T]] = deque()
        while True:
            workers = self.workers
            # A spare call in the queue keeps a worker busy while we handle its last result.
            room = workers + max(1, workers // 4) - sum(job._outcome is None for job in jobs)
            for _ in range(min(room, workers * _RESULTS_AHEAD - len(jobs))):
                if (args := next(waiting, None)) is not None:
                    jobs.append(self.submit(function, *args))
            if not jobs:
                return
            if jobs[0]._outcome is None:
                self._collect(jobs, _HEARTBEAT_SECONDS)
            else:
                yield jobs.popleft().result()

    def _collect(self, jobs: Sequence[Job[Any]], timeout: float) -> None:
        """Wait until one more of `jobs` has ended, or the time is up."""
        import ray

        self._heartbeat()
        running = {job._reference: job for job in jobs if job._outcome is None}
        ended, _ = ray.wait(list(running), timeout=timeout) if running else ([], [])
        for reference in ended:
            try:
                outcome = ray.get(reference)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().partition("\n")[0]
                failure = FishladderError(f"a task was lost every time that it ran: {cause}")
                outcome = _Outcome(None, failure, "lost", 0.0, 0.0)
            running[reference]._outcome, running[reference]._reference = outcome, None
            activity = self.activity.setdefault(outcome.worker, Activity())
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
