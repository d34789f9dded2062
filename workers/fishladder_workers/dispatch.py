"""Sending jobs to nodes, and sending them again when they fail, vanish or are late.

Ray could place and retry tasks itself, but it would not say where one runs, would use nodes that
we refuse, and never gives up on a worker that is merely stuck.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fishladder_engine.errors import FishladderError
from fishladder_workers.jobs import Attempt, Job, JobLost
from fishladder_workers.roster import Node, Roster
from fishladder_workers.sharing import Shared
from fishladder_workers.task import Outcome, work

MOST_FAILURES = 4
MOST_NODES_LOST = 20  # Machines get pre-empted, but a job could also be what brings them down.
_LONGEST_GLANCE_SECONDS = 2.0


@dataclass
class Activity:
    """What one worker process has done for this pool."""

    tasks: int = 0
    failures: int = 0
    cpu_seconds: float = 0.0
    busy_seconds: float = 0.0
    since: float = field(default_factory=time.monotonic)  # When its first task began.


class Dispatcher:
    def __init__(
        self,
        roster: Roster,
        most_cpus: int | None,
        activity: dict[str, Activity],
        warn: Callable[[str], None],
    ) -> None:
        import ray

        # By default a worker retires after each GPU task, and the next would compile again.
        self._task: Any = ray.remote(max_calls=0, max_retries=0)(work)
        self._roster, self._activity, self._warn = roster, activity, warn
        self._most_cpus = most_cpus or math.inf
        self._waiting: list[Job[Any]] = []
        self._running: dict[Any, Attempt] = {}
        self._looked_at = time.monotonic()

    @property
    def is_starved(self) -> bool:
        """There is work, and no node that could do it."""
        return bool(self._waiting) and not self._running

    @property
    def has_backlog(self) -> bool:
        return any(job.node is None for job in self._waiting)

    def add(self, job: Job[Any]) -> None:
        self._waiting.append(job)
        self._waiting.sort(key=lambda each: not each.is_single)
        self._start_waiting()

    def abandon(self, job: Job[Any]) -> None:
        """Its attempt runs out unseen, since cancelling it would cost a worker its warm state."""
        job.is_abandoned = True
        if job in self._waiting:
            self._waiting.remove(job)

    def collect(self, seconds: float) -> None:
        """Wait that long for an attempt to end, and deal with all that have."""
        import ray

        self._excuse_our_absence()
        if running := list(self._running):
            ray.wait(running, timeout=seconds)
            for reference in ray.wait(running, num_returns=len(running), timeout=0)[0]:
                if attempt := self._running.get(reference):  # Unless its twin has just won.
                    self._conclude(attempt)
        else:
            time.sleep(seconds)
        self._looked_at = time.monotonic()
        self._start_waiting()

    def give_up_on(self, node: Node) -> None:
        for attempt in [each for each in self._running.values() if each.node is node]:
            self._cancel(attempt)
            self._after_node_loss(attempt.job, node)
        for job in [each for each in self._waiting if each.node is node]:
            self._after_node_loss(job, node)

    def chase_late_attempts(self, most_twins: int) -> None:
        self._excuse_our_absence()
        now = time.monotonic()
        twins = sum(each.is_twin and now < each.deadline for each in self._running.values())
        for attempt in [a for a in self._running.values() if now > a.deadline and not a.has_twin]:
            job = attempt.job
            cause = f"a task on {attempt.node.name} is not done after {now - attempt.began:.0f} s"
            if job.is_abandoned:
                self._cancel(attempt)
            elif job.node:
                self._cancel(attempt)
                self.fail(job, JobLost(cause))
            elif twins < most_twins:
                twins, attempt.has_twin = twins + 1, True
                if self._may_try_again(attempt, FishladderError(cause)):
                    nodes = self._candidates(job) or [attempt.node]
                    self._start(job, min(nodes, key=_load), is_twin=True)

    def _excuse_our_absence(self) -> None:
        """While we do not look, as in a pause, no result comes in."""
        now = time.monotonic()
        if now - self._looked_at > _LONGEST_GLANCE_SECONDS:
            for attempt in self._running.values():
                attempt.deadline += now - max(self._looked_at, attempt.began)
        self._looked_at = now

    def _start_waiting(self) -> None:
        draining: set[Node] = set()  # Short jobs would snatch each core that a single one awaits.
        for job in list(self._waiting):
            if job.node and job.node.standing == "gone":
                self._after_node_loss(job, job.node)
                continue
            nodes = [node for node in self._candidates(job) if node not in draining]
            if node := self._node_with_room(job, nodes):
                self._waiting.remove(job)
                self._start(job, node)
            elif job.is_single and nodes:
                draining.add(min(nodes, key=_load))
            elif not (job.is_single or job.failed_on):
                return

    def _candidates(self, job: Job[Any]) -> list[Node]:
        if job.node:
            return [job.node]
        nodes = [node for node in self._roster.having("admitted") if node.gpus >= job.gpus]
        untried = [node for node in nodes if node not in job.failed_on] or nodes
        return [node for node in untried if node.trusted_cpus] or untried

    def _node_with_room(self, job: Job[Any], nodes: list[Node]) -> Node | None:
        """Spare short jobs in a node's queue keep it busy while we handle its results."""
        everyone = self._roster.having("admitted")
        cores = min(self._most_cpus, sum(node.cpus for node in everyone))
        busy = sum(node.busy_cpus for node in everyone)
        if job.is_single:
            if not job.node and busy and busy + job.cpus > cores:
                return None
            roomy = [
                node
                for node in nodes
                if node.busy_cpus + min(job.cpus, node.cpus) <= node.cpus
                and node.busy_gpus + job.gpus <= node.gpus
            ]
        else:
            if busy >= cores + _spare(int(cores)):
                return None
            roomy = [node for node in nodes if node.busy_cpus < _places_for_short_jobs(node)]
        return min(roomy, key=_load, default=None)

    def _start(self, job: Job[Any], node: Node, is_twin: bool = False) -> None:
        cpus, now = min(job.cpus, node.cpus), time.monotonic()
        blobs = {k: v for arg in job.args if isinstance(arg, Shared) for k, v in arg.blobs.items()}
        args = [arg.ticket if isinstance(arg, Shared) else arg for arg in job.args]
        reference = self._task.options(
            num_cpus=0 if is_twin else cpus,  # A twin must not queue behind what is stuck.
            num_gpus=job.gpus,
            name=getattr(job.function, "__name__", None),  # `ps` shows it.
            label_selector={"ray.io/node-id": node.id},
        ).remote(job.function, args, **blobs)
        patience = job.pace.patience(job.estimate) if job.pace else math.inf
        deadline = now + patience * 2 ** len(job.failed_on)
        attempt = Attempt(job, node, cpus, reference, now, deadline, is_twin)
        self._running[reference] = attempt
        job.attempts.append(attempt)
        _book(attempt, +1)

    def _conclude(self, attempt: Attempt) -> None:
        import ray

        job, errors = attempt.job, ray.exceptions
        self._release(attempt)
        try:
            outcome: Outcome = ray.get(attempt.reference)
        except errors.NodeDiedError, errors.TaskUnschedulableError, errors.ObjectLostError:
            attempt.node.standing = "gone"  # At once, or every retry would be spent on it.
            self._after_node_loss(job, attempt.node)
            return
        except errors.RayError as error:
            lines = str(error).strip().splitlines()
            cause = lines[-1 if isinstance(error, errors.RayTaskError) else 0].partition(". ")[0]
            failure = FishladderError(f"a task on {attempt.node.name} was lost: {cause}")
            outcome = Outcome(None, failure, "lost", may_pass=True)
        self._count(outcome)
        if outcome.error and outcome.may_pass:
            if self._may_try_again(attempt, outcome.error):
                self._try_again(job)
            return
        if job.pace and not outcome.error:
            job.pace.add(job.estimate, outcome.seconds)
        for overtaken in job.attempts:
            if overtaken.has_twin and overtaken.node is not attempt.node:
                overtaken.node.bench_a_core()
        self._finish(job, outcome)

    def _may_try_again(self, attempt: Attempt, error: FishladderError) -> bool:
        job = attempt.job
        if job.is_abandoned:
            return False
        job.failed_on.append(attempt.node)
        if len(job.failed_on) < MOST_FAILURES:
            self._warn(f"Trying again: {error}")
            return True
        self.fail(job, FishladderError(f"{error}, in the last of {MOST_FAILURES} tries"))
        return False

    def _after_node_loss(self, job: Job[Any], node: Node) -> None:
        job.nodes_lost += 1
        if job.node:
            self.fail(job, JobLost(f"node {node.name} is gone"))
        elif job.nodes_lost == MOST_NODES_LOST:
            self.fail(job, FishladderError(f"{MOST_NODES_LOST} nodes went down with one task"))
        else:
            self._try_again(job)

    def _try_again(self, job: Job[Any]) -> None:
        for attempt in job.attempts:  # Its twin is lost, so it may get another.
            attempt.has_twin = attempt.has_twin and attempt is not job.attempts[-1]
        if not (job.attempts or job.is_abandoned):
            self._waiting.insert(0, job)

    def fail(self, job: Job[Any], error: FishladderError) -> None:
        self._finish(job, Outcome(None, error, "lost"))

    def _finish(self, job: Job[Any], outcome: Outcome) -> None:
        job.outcome, job.args = outcome, ()
        self.abandon(job)
        for attempt in list(job.attempts):
            self._cancel(attempt)

    def _cancel(self, attempt: Attempt) -> None:
        """Whatever it may still return is ignored."""
        import ray

        self._release(attempt)
        ray.cancel(attempt.reference, force=True)

    def _release(self, attempt: Attempt) -> None:
        del self._running[attempt.reference]
        attempt.job.attempts.remove(attempt)
        _book(attempt, -1)

    def _count(self, outcome: Outcome) -> None:
        began = time.monotonic() - outcome.seconds
        activity = self._activity.setdefault(outcome.worker, Activity(since=began))
        activity.tasks += 1
        activity.failures += outcome.error is not None
        activity.cpu_seconds += outcome.cpu_seconds
        activity.busy_seconds += outcome.seconds


def _book(attempt: Attempt, sign: int) -> None:
    node = attempt.node
    node.busy_cpus += sign * attempt.cpus
    node.busy_gpus += sign * attempt.job.gpus
    node.held_cpus += sign * attempt.cpus * attempt.job.is_single


def _load(node: Node) -> float:
    return node.busy_cpus / node.cpus


def _spare(cores: int) -> int:
    return max(1, cores // 4)


def _places_for_short_jobs(node: Node) -> int:
    cores = node.trusted_cpus or 1
    return cores + (_spare(cores) if node.held_cpus < cores else 0)
