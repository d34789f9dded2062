"""Each worker's speed and share of time busy, for the dashboard."""

import time
from collections import Counter, defaultdict

from fishladder_services.status import Worker
from fishladder_workers.pool import Pool
from fishladder_workers.selfplay import PlayedUnit

_WORKERS_SHOWN = 1024


class WorkerTally:
    def __init__(self) -> None:
        self._positions: Counter[str] = Counter()
        self._nodes: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)

    def add_selfplay(self, worker: str, played: PlayedUnit) -> None:
        self._positions[worker] += played.kept
        self._nodes[worker] += played.nodes
        self._seconds[worker] += played.cpu_seconds

    def reports(self, pool: Pool) -> list[Worker]:
        def rate(counts: Counter[str], name: str) -> float | None:
            return counts[name] / self._seconds[name] if self._seconds[name] else None

        now = time.monotonic()
        return [
            Worker(
                name,
                done.tasks,
                done.failures,
                done.cpu_seconds,
                busy_share=min(1.0, done.busy_seconds / max(now - done.since, 1e-3)),
                positions_per_second=rate(self._positions, name),
                nodes_per_second=rate(self._nodes, name),
            )
            for name, done in list(pool.activity.items())[-_WORKERS_SHOWN:]
        ]
