"""The cluster's nodes: which are there, which may work, and how much each has to do."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

_BENCH_SECONDS = 300


@dataclass(eq=False)
class Node:
    id: str
    name: str
    cpus: int
    gpus: int
    is_ours: bool  # This process runs on it.
    standing: Literal["new", "admitted", "refused", "gone"] = "new"
    busy_cpus: int = 0  # Of every task that was sent to it, begun or not.
    busy_gpus: int = 0
    held_cpus: int = 0  # Those of single jobs, which may take long.
    _benched_until: deque[float] = field(default_factory=deque)

    def bench_a_core(self) -> None:
        """For each task that another node overtook, so a slow node soon gets no more."""
        self._benched_until.append(time.monotonic() + _BENCH_SECONDS)

    @property
    def trusted_cpus(self) -> int:
        while self._benched_until and self._benched_until[0] < time.monotonic():
            self._benched_until.popleft()
        return max(0, self.cpus - len(self._benched_until))


class Roster:
    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}

    def refresh(self) -> tuple[list[Node], list[Node]]:
        """Ask Ray. Returns the nodes with cores that have joined, and those that have gone."""
        import ray

        ours = ray.get_runtime_context().get_node_id()
        alive = {
            each["NodeID"]: each
            for each in ray.nodes()  # type: ignore[no-untyped-call]
            if each["Alive"] and each["Resources"].get("CPU", 0) >= 1
        }
        joined = [
            Node(
                key,
                f"{each['NodeManagerHostname']} ({each['NodeManagerAddress']})",
                int(each["Resources"]["CPU"]),
                int(each["Resources"].get("GPU", 0)),
                is_ours=key == ours,
            )
            for key, each in alive.items()
            if key not in self._nodes
        ]
        # One that we took for gone, but that lives, joins anew next time.
        gone = [n for n in self._nodes.values() if n.id not in alive or n.standing == "gone"]
        for node in gone:
            self._nodes.pop(node.id).standing = "gone"
        self._nodes |= {node.id: node for node in joined}
        return joined, gone

    def having(self, *standings: str) -> list[Node]:
        return [node for node in self._nodes.values() if node.standing in standings]
