"""The coordinator's pulse: it tells what the loop is doing, and makes it wait or stop."""

import logging
import math
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from fishladder_services.loop.worker_tally import WorkerTally
from fishladder_services.status import FULL_DISK, FULL_DISK_BYTES, Activity, State
from fishladder_services.status_text import size
from fishladder_services.terminal import Report, log
from fishladder_storage.files import DiskFull
from fishladder_storage.ledger import Ledger
from fishladder_storage.run_folder import RunFolder
from fishladder_workers.pool import Pool

_LOOK_SECONDS = 0.2
_PUBLISH_SECONDS = 1.0
_FULL_DISK_SECONDS = 3.0  # The least wait after a write has failed.


class Stopped(Exception):
    """This call of `run` is over. Whatever was under way is done again by the next."""


class Interrupted(Exception):
    """An order cannot wait for the present step to end."""


class Monitor:
    def __init__(self, folder: RunFolder, ledger: Ledger, report: Report, deadline: float) -> None:
        self.pool: Pool | None = None  # Set once Ray is up.
        self.stop_reason: str | None = None  # A signal handler may set it.
        self.min_free_bytes = 0
        self.workers = WorkerTally()
        self._folder, self._ledger, self._report, self._deadline = folder, ledger, report, deadline
        self._activity = Activity("waiting", "starting")
        self._hindrance: Activity | None = None
        self._began = self._step_began = time.monotonic()
        self._first_progress = 0.0
        self._expected_seconds: float | None = None
        self._first_shard_bytes = ledger.fact("shard_bytes", 0)
        self._looked_at = self._published_at = -math.inf
        self._counted_cpu_seconds = 0.0
        self._write_failed_at: float | None = None

    def event(self, message: str, level: Literal["info", "warning", "error"] = "info") -> None:
        """The log tells of a change only once the caller's transaction has stored it."""
        severity = logging.getLevelNamesMapping()[level.upper()]
        with self._ledger.transaction():
            self._ledger.add_event(message, level)
            self._ledger.once_committed(lambda: log.log(severity, "%s", message))

    def wait_for(self, reason: str) -> None:
        self._switch(Activity("waiting", reason))

    def begin(
        self, state: State, task: str, progress: float | None = None, seconds: float | None = None
    ) -> None:
        """A step that will call `advance`, or one that is expected to take `seconds`."""
        self._step_began, self._first_progress = time.monotonic(), progress or 0.0
        self._expected_seconds = seconds
        self._switch(Activity(state, task=task, progress=progress))

    def retitle(self, task: str) -> None:
        self._activity.task = task

    def advance(self, progress: float) -> None:
        self._activity.progress = min(progress, 1.0)
        if (gained := progress - self._first_progress) > 0:
            pace = (time.monotonic() - self._step_began) / gained
            self._activity.seconds_left = pace * max(0.0, 1 - progress)

    def beat(self) -> None:
        """Return when work may go on. The pool calls this whenever it waits."""
        if time.monotonic() - self._looked_at < _LOOK_SECONDS and not self.stop_reason:
            return
        while True:
            self._note(self._look())
            if not self._hindrance:
                self._looked_at = time.monotonic()
                return
            time.sleep(_LOOK_SECONDS)
            self._step_began += _LOOK_SECONDS

    def note_full_disk(self) -> None:
        if self._write_failed_at is None:
            log.warning("Waiting: %s", FULL_DISK)
        self._write_failed_at = time.monotonic()

    def wait_for_room(self) -> None:
        """After a write has failed. It needs no write itself: `status` looks at the disk too."""
        if self._write_failed_at is None:
            return
        with suppress(DiskFull):
            self._ledger.set_fact("activity", vars(Activity("waiting", FULL_DISK)))
        soonest = self._write_failed_at + _FULL_DISK_SECONDS
        while time.monotonic() < soonest or self._folder.free_bytes() < FULL_DISK_BYTES:
            self._queued_orders()
            time.sleep(_LOOK_SECONDS)
        self.event("Going on, after a write found the disk full", "warning")
        self._write_failed_at = None

    def end(self, state: Literal["stopped", "failed"], reason: str) -> None:
        with self._ledger.transaction():
            self._count_cpu()
            self._ledger.set_fact("activity", vars(Activity(state, reason)))
            level: Literal["info", "error"] = "info" if state == "stopped" else "error"
            self._ledger.add_event(f"{state.capitalize()}: {reason}", level)
            expire_stop_orders(self._ledger)

    def _look(self) -> Activity | None:
        """What keeps the run from working, if anything does."""
        now = time.monotonic()
        if self._expected_seconds and self._activity.task:
            self.advance(min((now - self._step_began) / self._expected_seconds, 0.99))
        if now - self._published_at >= _PUBLISH_SECONDS:
            self._publish()
        shown = self._shown()
        if shown.task or sys.stderr.isatty():  # A log needs no reminder that we still wait.
            total = None if shown.progress is None else 1
            self._report(shown.progress or 0, total, shown.task or f"{shown.state}: {shown.reason}")
        orders = self._queued_orders()
        if ("rollback",) in orders and self.pool:
            raise Interrupted
        if self._ledger.fact("paused"):
            return Activity("paused", "`fishladder resume` lets it go on")
        if self._folder.free_bytes() < self.min_free_bytes:
            if ("set",) in orders:
                raise Interrupted  # The order may be to lower the limit.
            reason = f"the disk has less than {size(self.min_free_bytes)} free"
            return Activity("waiting", f"{reason} (storage.min_free_mb)")
        return None

    def _queued_orders(self) -> list[tuple[str]]:
        """Raises Stopped if this call is over."""
        orders = self._ledger.query("SELECT action FROM commands WHERE applied_round IS NULL")
        if self.stop_reason or ("stop",) in orders:
            raise Stopped(self.stop_reason or "by order")
        if time.monotonic() >= self._deadline:
            raise Stopped("its time is up")
        return orders

    def _shown(self) -> Activity:
        """A lack of nodes is no hindrance, since the pool must go on looking for them."""
        if not self._hindrance and self.pool and self.pool.is_starved:
            return Activity("waiting", "no node that can do the work has joined the cluster")
        return self._hindrance or self._activity

    def _note(self, hindrance: Activity | None) -> None:
        if hindrance != self._hindrance:
            self._hindrance = hindrance
            self._publish()
            self.event(
                f"{hindrance.state.title()}: {hindrance.reason}" if hindrance else "Going on"
            )

    def _switch(self, activity: Activity) -> None:
        with self._ledger.transaction():
            self._count_cpu()
            self._activity = activity
            self._publish()

    def _publish(self) -> None:
        self._published_at = time.monotonic()
        seconds = self._published_at - self._began
        written = self._ledger.fact("shard_bytes", 0) - self._first_shard_bytes
        activity = replace(
            self._shown(),
            min_free_bytes=self.min_free_bytes,
            workers=self.pool.workers if self.pool else 0,
            bytes_per_hour=max(written, 0) * 3600 / max(seconds, 1),
        )
        workers = self.workers.reports(self.pool) if self.pool else []
        with self._ledger.transaction():
            self._count_cpu()
            self._ledger.set_fact("activity", vars(activity))
            self._ledger.set_fact("workers", [vars(worker) for worker in workers])

    def _count_cpu(self) -> None:
        """The workers' tasks, wasted ones too, and this process. Not Ray's own daemons."""
        workers = self.pool.activity.values() if self.pool else []
        total = time.process_time() + sum(worker.cpu_seconds for worker in workers)
        spent, self._counted_cpu_seconds = total - self._counted_cpu_seconds, total
        self._ledger.add_to_facts(cpu_seconds=spent)
        # Self-play and training overlap, so their results say what each took.
        if self._activity.state in ("gating", "rating"):
            self._ledger.add_to_facts(**{f"{self._activity.state}_cpu_seconds": spent})


def expire_stop_orders(ledger: Ledger) -> None:
    """A stop is for the call that it finds running, not for the next."""
    ledger.query(
        "UPDATE commands SET applied_round = ? WHERE applied_round IS NULL AND action = 'stop'",
        ledger.fact("round"),
    )
