"""The node that trains, and how the window's shards reach it."""

import os
import socket
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fishladder_engine.errors import FishladderError
from fishladder_services.loop.device import Placement
from fishladder_services.loop.run import Run
from fishladder_storage.files import is_intact, sha256
from fishladder_storage.records import Unit
from fishladder_workers.jobs import Job
from fishladder_workers.roster import Node
from fishladder_workers.shelf import put_on_shelf, shelved, take_stock

_PARCEL_BYTES = 32_000_000
_ERRAND_SECONDS = 4  # For a parcel, or for taking stock.
_MOST_LOSSES_IN_A_ROW = 8


class DamagedShards(FishladderError):
    """What the trainer read is not what the ledger names."""


class TrainerHost:
    """Stays with one node for as long as it can, since that one holds most of the next window."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._node: Node | None = None
        self._disappointing: list[Node | None] = []  # Since the last success.
        place = f"{socket.gethostname()}:{run.folder.root.resolve()}"
        self._shelf = sha256(os.fsencode(place))[:16]
        for errand in (_can_read, take_stock, put_on_shelf):
            run.pool.expect(errand, lambda *_: _ERRAND_SECONDS * 2 ** len(self._disappointing))

    def submit[T](
        self,
        fit: Callable[..., T],
        units: Sequence[Unit],
        *args: Any,
        on: Placement,
        seconds: float,
    ) -> Job[T]:
        """Call `fit(paths, *args, on)`. `seconds` is a generous guess at its time."""
        pool, self._node = self._run.pool, self._choose(on)
        paths = [self._run.folder.shard(unit).absolute() for unit in units]
        hashes = [unit.sha256 or "" for unit in units]
        in_place = pool.is_local or (self._node.is_ours and self._errand(_can_read, paths[-1]))
        if not in_place:
            self._deliver(units)
        pool.expect(_with_shards, lambda *_: seconds * 2 ** len(self._disappointing))
        source = paths if in_place else self._shelf
        return pool.submit(
            _with_shards,
            fit,
            source,
            hashes,
            *args,
            on,
            cpus=on.threads,
            gpus=on.gpus,
            node=self._node,
        )

    def note_success(self) -> None:
        self._disappointing.clear()

    def note_loss(self, error: Exception) -> None:
        """The next try goes to another node if there is one, and gets twice the time."""
        self._disappointing.append(self._node)
        if len(self._disappointing) == _MOST_LOSSES_IN_A_ROW:
            raise FishladderError(f"training was lost {_MOST_LOSSES_IN_A_ROW} times: {error}")
        self._run.monitor.event(f"Training starts again: {error}", "warning")

    def _choose(self, on: Placement) -> Node:
        def merit(node: Node) -> tuple[int, ...]:
            losses, threads = self._disappointing.count(node), min(node.cpus, on.threads)
            return -losses, node.trusted_cpus > 0, threads, node is self._node, node.is_ours

        pool = self._run.pool
        while not (
            able := [n for n in pool.nodes if n.standing == "admitted" and n.gpus >= on.gpus]
        ):
            self._run.monitor.wait_for(f"no node can train on the {'GPU' if on.gpus else 'CPU'}")
            pool.wait()
        return max(able, key=merit)

    def _deliver(self, units: Sequence[Unit]) -> None:
        absent = self._errand(take_stock, self._shelf, [unit.sha256 for unit in units])
        new = [unit for unit in units if unit.sha256 in absent]
        assert self._node
        self._run.monitor.begin("training", f"sending shards to {self._node.name}")
        for parcel in self._parcels(new):
            self._errand(put_on_shelf, self._shelf, parcel)
        self._run.monitor.event(
            f"Sent {len(new)} of the window's {len(units)} shards to {self._node.name}"
        )

    def _parcels(self, units: Sequence[Unit]) -> Iterator[dict[str | None, bytes]]:
        parcel, size = {}, 0
        for unit in units:
            parcel[unit.sha256], size = self._run.folder.shard(unit).read_bytes(), size + unit.size
            if size >= _PARCEL_BYTES or unit is units[-1]:
                yield parcel
                parcel, size = {}, 0

    def _errand[T](self, function: Callable[..., T], *args: Any) -> T:
        return self._run.pool.submit(function, *args, node=self._node).result()


def _can_read(path: Path) -> bool:
    return os.access(path, os.R_OK)


def _with_shards[T](
    fit: Callable[..., T], source: list[Path] | str, hashes: list[str], *args: Any
) -> T:
    """Runs on a worker. The shards are checked last, which covers all the time they were read."""
    paths = [shelved(source, each) for each in hashes] if isinstance(source, str) else source
    try:
        return fit(paths, *args)
    finally:
        pairs = zip(paths, hashes, strict=True)
        if damaged := [path for path, digest in pairs if not is_intact(path, digest)]:
            for path in damaged if isinstance(source, str) else ():
                path.unlink(missing_ok=True)
            raise DamagedShards(f"the trainer's copy of {damaged[0]} is missing or damaged")
