"""A node's copy of a run's training window, so that each shard travels to the trainer once."""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fishladder_engine.cache import cache_root
from fishladder_storage.files import write_atomically

_UNUSED_SECONDS = 86_400


def shelved(shelf: str, digest: str) -> Path:
    return _folder(shelf) / digest


def take_stock(shelf: str, wanted: Sequence[str]) -> set[str]:
    """Drop what is not wanted, and return the hashes of the wanted shards that are absent."""
    folder = _folder(shelf)
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    for other in folder.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(other)
    present = {path.name for path in folder.iterdir()}
    for name in present.difference(wanted):
        (folder / name).unlink(missing_ok=True)
    return set(wanted) - present


def put_on_shelf(shelf: str, shards: Mapping[str, bytes]) -> None:
    for digest, data in shards.items():
        write_atomically(shelved(shelf, digest), data)


def _folder(shelf: str) -> Path:
    """The scratch folder of a `fishladder node` goes when the node does."""
    return Path(os.environ.get("RAY_TMPDIR") or cache_root(), "windows", shelf)
