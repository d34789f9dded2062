"""The run's figures in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from fishladder_services.status import State, read_summary
from fishladder_storage.records import Verdict
from fishladder_storage.run_folder import RunFolder


def metrics_text(folder: RunFolder) -> bytes:
    return generate_latest(_RunCollector(folder))


class _RunCollector(Collector):
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def collect(self) -> Iterator[Metric]:
        with self._folder.ledger() as ledger:
            now = read_summary(self._folder, ledger)
            counts = "SELECT verdict, count(*) FROM generations WHERE number > 0 GROUP BY 1"
            verdicts = dict.fromkeys(get_args(Verdict), 0) | dict(ledger.query(counts))
            failures = sum(worker["failures"] for worker in ledger.fact("workers", []))
        states = {state: float(state == now.state) for state in get_args(State)}
        yield _by_label(Gauge, "state", "1 for the present state.", "state", states)
        yield _by_label(Gauge, "generations", "Generations by verdict.", "verdict", verdicts)
        yield _by_label(
            Counter, "work_cpu_seconds", "CPU time by work.", "work", now.cpu_seconds_by_work
        )
        champion = now.champion_generation
        for family, name, meaning, value in (
            (Counter, "cpu_seconds", "CPU time of workers and coordinator.", now.cpu_seconds),
            (Counter, "worker_failures", "Tasks that failed since the start.", failures),
            (Gauge, "positions", "Kept positions in the shards.", now.positions),
            (Gauge, "games", "Self-play games in the shards.", now.games),
            (Gauge, "champion", "The champion's generation.", now.champion),
            (Gauge, "champion_elo", "Its rating above generation 0.", champion.rating),
            (Gauge, "champion_elo_error", "Half of the 95% interval.", champion.rating_error),
            (Gauge, "regressions", "Ancestors that beat the champion.", len(now.warnings)),
            (Gauge, "workers", "Cores at the run's disposal.", now.workers),
            (Gauge, "shard_bytes", "Size of the shards.", now.shard_bytes),
            (Gauge, "disk_free_bytes", "Room on the run's disk.", now.free_bytes),
        ):
            yield family(f"fishladder_{name}", meaning, value=value)


def _by_label(
    family: type[Counter | Gauge], name: str, meaning: str, label: str, values: Mapping[str, float]
) -> Metric:
    metric = family(f"fishladder_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric
