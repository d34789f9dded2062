"""The one owner of a run's paths. Nothing in a run names its own place, so it can be moved."""

import fcntl
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fishladder_engine.errors import FishladderError, InputError
from fishladder_storage.files import clear_partial_files, sha256, sync_folder, write_atomically
from fishladder_storage.ledger import Ledger, LedgerError
from fishladder_storage.records import Unit

_OWNER_ONLY = 0o600
_SHARD_NAME = re.compile(r"[0-9]{8,}\.(parquet|damaged)")
_LOCK_TRIES = 10  # A reader holds the lock for an instant, to see whether a run does.


class RunFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / "config.toml"
        self.token = root / "token"
        self.read_token = root / "read-token"
        self.shards = root / "shards"
        self.log = root / "logs" / "run.log"
        self._ledger = root / "ledger.sqlite"
        self._lock = root / "run.lock"
        self._unfinished = root / ".being-created"

    def is_new(self) -> bool:
        """True if a run can begin here: nothing, an empty folder, or a first start cut short."""
        if not self.root.exists() or self._unfinished.exists():
            return True
        harmless = {self._lock.name, "lost+found"}
        return self.root.is_dir() and {entry.name for entry in self.root.iterdir()} <= harmless

    def ledger(self, writable: bool = False) -> Ledger:
        if self._ledger.exists() and not self._unfinished.exists():
            return Ledger(self._ledger, writable)
        if self.is_new() or not (self.config.exists() and self._lock.exists()):
            raise InputError(f"{self.root} is not a run folder: it has no {self._ledger.name}")
        raise LedgerError(f"{self._ledger} is missing: restore it from a backup")

    @contextmanager
    def creating(self, config: str) -> Iterator[Ledger]:
        """Lay out a new run, under the lock. It exists once the caller has filled the ledger."""
        self._unfinished.touch()
        for name in ("shards", "nets", "checkpoints", "logs"):
            (self.root / name).mkdir(exist_ok=True)
        write_atomically(self.config, config.encode())
        for leftover in self.root.glob(f"{self._ledger.name}*"):
            leftover.unlink()
        self.make_missing_tokens()
        with Ledger.create(self._ledger) as ledger, ledger.transaction():
            yield ledger
        self._unfinished.unlink()
        sync_folder(self.root)

    def make_missing_tokens(self) -> None:
        """Deleting a token's file is the way to replace it."""
        for path in (self.token, self.read_token):
            if not path.exists():
                write_atomically(path, f"{secrets.token_hex(24)}\n".encode(), _OWNER_ONLY)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the run's one coordinator. The kernel frees the lock when we die."""
        self.root.mkdir(parents=True, exist_ok=True)
        with self._lock.open("a") as file:
            for _ in range(_LOCK_TRIES):
                if _try_lock(file.fileno(), fcntl.LOCK_EX):
                    break
                time.sleep(0.05)
            else:
                raise self.already_running()
            clear_partial_files(self.root)
            yield

    def is_running(self) -> bool:
        if not self._lock.exists():
            return False
        with self._lock.open() as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)

    def already_running(self) -> InputError:
        return InputError(f"{self.root} is already running; `fishladder stop` ends that run")

    def shard(self, unit: Unit) -> Path:
        return self.shards / f"{unit.round:05}" / f"{unit.number:08}.parquet"

    def delete_shards_before(self, unit: int) -> None:
        """With their damaged copies, and whatever an earlier call was killed too soon to delete."""
        for round_folder in sorted(self.shards.glob("[0-9]" * 5 + "*/")):
            ours = [path for path in round_folder.glob("*") if _SHARD_NAME.fullmatch(path.name)]
            old = [path for path in ours if int(path.stem) < unit]
            for path in old:
                path.unlink(missing_ok=True)
            if len(old) < len(ours):
                return
            if old:
                with suppress(OSError):  # It holds something of the operator's.
                    round_folder.rmdir()

    def net(self, digest: str) -> Path:
        return self.root / "nets" / f"{digest}.safetensors"

    def checkpoint(self, digest: str) -> Path:
        return self.root / "checkpoints" / f"{digest}.safetensors"

    def store(self, path: Path, data: bytes | memoryview) -> None:
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            sync_folder(path.parent.parent)
        write_atomically(path, data)

    def store_net(self, data: bytes) -> str:
        digest = sha256(data)
        self.store(self.net(digest), data)
        return digest

    def keep_only_checkpoint(self, digest: str) -> None:
        for path in self.checkpoint(digest).parent.glob("*.safetensors"):
            if path.stem != digest:
                path.unlink()

    def free_bytes(self) -> int:
        disk = os.statvfs(self.root)
        return disk.f_bavail * disk.f_frsize


class DamagedFile(FishladderError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is missing or differs from its hash: restore it from a backup")


def read_verified(path: Path) -> bytes:
    """The bytes of a net or a checkpoint, whose name is its hash."""
    if not path.exists() or sha256(data := path.read_bytes()) != path.stem:
        raise DamagedFile(path)
    return data


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
