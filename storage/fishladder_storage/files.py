"""Files that are whole or absent, whenever the power fails."""

import errno
import hashlib
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from fishladder_engine.errors import FishladderError

PARTIAL_SUFFIX = ".fishladder-partial"
_NO_ROOM = errno.ENOSPC, errno.EDQUOT


class DiskFull(FishladderError):
    """A write found no room. What was stored before it is whole."""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, DiskFull) or (isinstance(error, OSError) and error.errno in _NO_ROOM)


def write_atomically(path: Path, data: bytes | memoryview, mode: int = 0o666) -> None:
    write_parts_atomically(path, [data], mode)


def write_parts_atomically(
    path: Path, parts: Iterable[bytes | memoryview], mode: int = 0o666
) -> None:
    """Write aside, sync, rename. On any failure `path` keeps what it held."""
    aside = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with open(aside, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        aside.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """A rename lasts only once its folder is synced."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def clear_partial_files(folder: Path) -> None:
    """Remove what a killed `write_atomically` left below `folder`, and nothing else."""
    for path in folder.rglob(f".*{PARTIAL_SUFFIX}"):
        path.unlink()


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_intact(path: Path, digest: str | None) -> bool:
    try:
        return file_sha256(path) == digest
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EIO):
            return False
        raise
