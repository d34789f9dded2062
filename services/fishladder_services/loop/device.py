"""Where the trainer runs."""

from dataclasses import dataclass
from typing import Literal

from fishladder_engine.errors import FishladderError
from fishladder_services.loop.run import Run
from fishladder_services.settings.model import Train
from fishladder_trainer.devices import cuda_problem

_MOST_USEFUL_THREADS = 8


@dataclass(frozen=True)
class Placement:
    device: Literal["cpu", "cuda"]
    threads: int = 1

    @property
    def gpus(self) -> int:
        return int(self.device == "cuda")


class DeviceChooser:
    """Asks a GPU's node whether it can train, and again if the number of GPUs changes.

    Once one could, the run waits for a GPU that has left: the CPU would train other nets.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._problems: dict[int, str | None] = {0: "the Ray cluster has no GPU"}
        self._announced = ""

    def choose(self, train: Train) -> Placement:
        problem = "train.device is cpu" if train.device == "cpu" else self._gpu_problem()
        if problem and train.device == "cuda":
            raise FishladderError(f"train.device is cuda, but {problem}")
        choice = f"Training on the CPU: {problem}" if problem else "Training on a GPU"
        if choice != self._announced:
            self._announced = choice
            self._run.monitor.event(choice)
        if not problem:
            return Placement("cuda")
        pool = self._run.pool
        threads = train.threads or min(pool.workers // 2, _MOST_USEFUL_THREADS)
        return Placement("cpu", max(1, min(threads, pool.largest_node)))

    def _gpu_problem(self) -> str | None:
        pool = self._run.pool
        if None in self._problems.values():
            return None
        while any(node.gpus and node.standing == "new" for node in pool.nodes):
            pool.wait()  # It may yet be refused.
        gpus = pool.gpus
        if gpus not in self._problems:
            self._problems[gpus] = pool.submit(cuda_problem, gpus=1).result()
        return self._problems[gpus]
