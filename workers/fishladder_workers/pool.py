"""Workers on Ray, which run any callable. Ray is imported only once a pool is entered."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from itertools import islice, takewhile
from typing import Any, Literal, Self

from fishladder_engine.errors import FishladderError
from fishladder_workers.dispatch import Activity, Dispatcher
from fishladder_workers.identity import difference, identity
from fishladder_workers.jobs import Job, Pace
from fishladder_workers.ray_session import cluster_ray, local_ray
from fishladder_workers.roster import Node, Roster
from fishladder_workers.sharing import BlobStore

Level = Literal["info", "warning"]

_HEARTBEAT_SECONDS = 0.2
_RECOUNT_SECONDS = 2.0  # Nodes join and leave a cluster.
_RESULTS_AHEAD = 8  # For each worker: how far the others may run ahead of a slow task.


def _log(message: str, level: Level) -> None:
    logging.getLogger("fishladder").log(logging.getLevelNamesMapping()[level.upper()], message)


class Pool:
    """`with Pool(workers) as pool:` starts Ray here; with an address it joins that cluster.

    `workers=None` takes every core. `heartbeat` is called several times a second while the pool
    waits, and may raise to end the wait. `notify` hears of nodes and of failures.
    """

    def __init__(
        self,
        workers: int | None = None,
        ray_address: str | None = None,
        heartbeat: Callable[[], None] = lambda: None,
        notify: Callable[[str, Level], None] = _log,
    ) -> None:
        self.is_local = ray_address is None
        self.activity: dict[str, Activity] = {}
        self._session = cluster_ray(ray_address) if ray_address else local_ray(workers)
        self._most_workers, self._heartbeat, self._notify = workers, heartbeat, notify
        self._exit_stack = ExitStack()
        self._roster, self._blobs = Roster(), BlobStore()
        self._paces: dict[Callable[..., Any], Pace] = {}
        self._checks: dict[Node, Job[dict[str, str]]] = {}
        self._warnings: deque[str] = deque()
        self._counted_at = -math.inf

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._session)
            self._dispatcher = Dispatcher(
                self._roster, self._most_workers, self.activity, self._warnings.append
            )
            self._look_around()
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit_stack.close()

    @property
    def nodes(self) -> list[Node]:
        """Those that work, and those that are still being checked."""
        return self._roster.having("new", "admitted")

    @property
    def workers(self) -> int:
        cores = max(1, sum(node.cpus for node in self.nodes))
        return min(cores, self._most_workers or cores)

    @property
    def gpus(self) -> int:
        return sum(node.gpus for node in self.nodes)

    @property
    def largest_node(self) -> int:
        """The most cores that one job can have."""
        return min(self.workers, max((node.cpus for node in self.nodes), default=1))

    @property
    def is_starved(self) -> bool:
        """There is work, and no node that could do it."""
        return self._dispatcher.is_starved

    def share[T](self, value: T) -> T:
        """A handle that arrives as `value` when passed as an argument, and travels only once."""
        handle: Any = self._blobs.share(value)
        return handle  # type: ignore[no-any-return]

    def expect(self, function: Callable[..., Any], seconds: Callable[..., float]) -> None:
        """`seconds(*args)` is a generous guess at a call's time. Calls far beyond it are late.

        A late call gets a twin on another worker, and the first of them to end counts.
        """
        self._paces[function] = Pace(seconds)

    def submit[T](
        self,
        function: Callable[..., T],
        *args: Any,
        cpus: int = 1,
        gpus: int = 0,
        node: Node | None = None,
    ) -> Job[T]:
        """A job that is tied to `node` ends with JobLost if the node goes or the job is late."""
        return self._add(Job(function, args, self.wait, cpus, gpus, node))

    def cancel(self, job: Job[Any]) -> None:
        """End its worker, unless it is done."""
        if not job.done():
            self._dispatcher.fail(job, FishladderError("the job was cancelled"))

    def in_order[T](
        self, function: Callable[..., T], arguments: Iterable[tuple[Any, ...]]
    ) -> Generator[T]:
        """Call `function` with each tuple, on all workers, and yield in the tuples' order.

        Once closed it starts nothing more. The few calls under way run out unseen.
        """
        return (job.result() for (job,) in self.jobs_in_order(function, arguments, at_once=1))

    def jobs_in_order[T](
        self, function: Callable[..., T], arguments: Iterable[tuple[Any, ...]], at_once: int
    ) -> Generator[list[Job[T]]]:
        """As `in_order`, but yields the finished jobs: as many as are ready, up to `at_once`."""
        waiting = iter(arguments)
        jobs: deque[Job[T]] = deque()
        try:
            while True:
                most = self.workers * _RESULTS_AHEAD
                while len(jobs) < most and not (jobs and self._dispatcher.has_backlog):
                    if (args := next(waiting, None)) is None:
                        break
                    jobs.append(self._add(Job(function, args, self.wait, is_single=False)))
                if not jobs:
                    return
                if ready := list(takewhile(Job.done, islice(jobs, at_once))):
                    yield [jobs.popleft() for _ in ready]
                else:
                    self.wait()
        finally:
            for job in jobs:
                self._dispatcher.abandon(job)

    def wait(self) -> None:
        """Until a job has ended, or the next heartbeat is due."""
        self._dispatcher.collect(_HEARTBEAT_SECONDS)
        self._heartbeat()  # A stop comes before any question to a Ray that the same signal ended.
        self._look_around()

    def _add[T](self, job: Job[T]) -> Job[T]:
        if pace := self._paces.get(job.function):
            job.pace, job.estimate = pace, pace.estimate(*job.args)
        self._dispatcher.add(job)
        return job

    def _look_around(self) -> None:
        """`notify` may raise, as on a full disk, so it is called only when the books are right."""
        if time.monotonic() - self._counted_at >= _RECOUNT_SECONDS:
            self._counted_at = time.monotonic()
            joined, gone = self._roster.refresh()
            for node in gone:
                self._dispatcher.give_up_on(node)
                self._warnings.append(f"Node {node.name} has left")
            for node in joined:
                if self.is_local:
                    node.standing = "admitted"
                else:  # Alone on its node, so the engine is compiled there just once.
                    self._checks[node] = self.submit(identity, node=node)
            self._dispatcher.chase_late_attempts(most_twins=max(1, self.workers // 4))
        for node in [node for node, check in self._checks.items() if check.done()]:
            self._judge(node, self._checks.pop(node))
        while self._warnings:
            self._notify(self._warnings.popleft(), "warning")

    def _judge(self, node: Node, check: Job[dict[str, str]]) -> None:
        if node.standing == "gone":
            return
        try:
            fault = difference(check.result())
        except FishladderError as error:
            fault = f"it cannot run this version of fishladder: {error}"
        node.standing = "refused" if fault else "admitted"
        if fault:
            self._notify(f"Node {node.name} is refused: {fault}", "warning")
        else:
            self._notify(f"Node {node.name} joins with {node.cpus} of its cores", "info")
