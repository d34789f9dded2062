"""Looking after the stored shards between the loop's steps: their health, and the disk budget."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from fishladder_services.audit import check_shard, stored_units
from fishladder_services.loop.run import Run
from fishladder_services.loop.selfplay import play_units, reopen_damaged_units, unplayed_units
from fishladder_services.retention import prune
from fishladder_services.status_text import size
from fishladder_storage.records import Unit

_BEAT_SECONDS = 0.2


class Upkeep:
    """Once in each call a thread reads all shards. The trainer checks its window every round."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._closing, self._reader = threading.Event(), ThreadPoolExecutor(1, "scrub")
        self._is_over_budget = False

    def __enter__(self) -> Self:
        end = self._run.ledger.next_key(Unit)
        self._scrub: Future[list[Unit]] | None = self._reader.submit(self._find_damage, end)
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._reader.shutdown()

    def reopen_damaged_units(self) -> None:
        """The next step of self-play then plays them."""
        if self._scrub and self._scrub.done():
            reopen_damaged_units(self._run, self._scrub.result())
            self._scrub = None

    def mend_all_damage(self) -> None:
        run = self._run
        run.monitor.wait_for("checking the stored shards")
        while self._scrub and wait([self._scrub], _BEAT_SECONDS).not_done:
            run.monitor.beat()
        self.reopen_damaged_units()
        if lost := [unit for unit in unplayed_units(run) if unit.digest]:
            run.monitor.begin("selfplay", "playing damaged shards again")
            list(play_units(run, lost))

    def keep_to_budget(self) -> None:
        run = self._run
        budget = round(run.settings().storage.budget_gb * 1e9)
        if not budget or run.ledger.fact("shard_bytes", 0) <= budget:
            self._is_over_budget = False
            return
        kept = prune(run.folder, run.ledger, budget).kept_bytes
        if kept > budget and not self._is_over_budget:
            run.monitor.event(
                f"Later windows need {size(kept)} of shards, which is over storage.budget_gb: "
                "lower train.max_window_positions to keep to it",
                "warning",
            )
        self._is_over_budget = kept > budget

    def _find_damage(self, end: int) -> list[Unit]:
        folder, damaged = self._run.folder, []
        with folder.ledger() as ledger:
            for unit in stored_units(ledger):
                if unit.number >= end or self._closing.is_set():
                    break
                if check_shard(folder, ledger, unit):
                    damaged.append(unit)
        return damaged
