"""Ray's switches. Left alone, it listens on every interface and calls home. Loads without Ray."""

import fcntl
import os
import secrets
import shutil
import site
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

# Ray adds 68 bytes to this folder's path for its sockets, whose paths hold 107.
_LONGEST_SCRATCH_PARENT = 20
_IN_USE = "fishladder.lock"
_YOUNG_SECONDS = 600

# Ray reads these when it is imported.
QUIET = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",  # Even a disabled report is sent once, unless it can't be.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or `uv run` makes Ray upload the working folder.
    "RAY_event_stats": "0",
    "RAY_ROTATION_MAX_BYTES": "10000000",
    "RAY_ROTATION_BACKUP_COUNT": "2",
    "RAY_worker_niceness": "0",  # Games on a clock must not yield to every other process.
    "RAY_grpc_client_keepalive_time_ms": "20000",  # Notice a cut network in 40 s, not in 360.
    "RAY_grpc_client_keepalive_timeout_ms": "20000",
    "NUMBA_NUM_THREADS": "1",
}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # Holds on Linux too.
PRIVATE = LOOPBACK_ONLY | {
    # One for the process, since Ray remembers the first token that it reads.
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_gcs_rpc_server_reconnect_timeout_s": "5",  # Or its agents outlive a kill by a minute.
}


def cluster_environment(address: str) -> dict[str, str]:
    """Told of a loopback address, Ray would still listen on all the others."""
    return QUIET | (LOOPBACK_ONLY if address.startswith(("127.", "localhost:")) else {})


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for one Ray node's sockets, logs and home."""
    fits = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SCRATCH_PARENT
    parent = Path(tempfile.gettempdir() if fits else "/tmp")
    _clear_abandoned_scratch(parent)
    with (
        tempfile.TemporaryDirectory("", "fl-", parent, ignore_cleanup_errors=True) as scratch,
        Path(scratch, _IN_USE).open("w") as mark,
    ):
        fcntl.flock(mark, fcntl.LOCK_EX)
        yield Path(scratch)


def _clear_abandoned_scratch(parent: Path) -> None:
    """What killed runs of this user left. A young one may still have Ray starting in it."""
    for path in parent.glob(f"fl-*/{_IN_USE}"):
        with suppress(OSError):
            about = path.parent.lstat()
            if about.st_uid == os.getuid() and time.time() - about.st_mtime > _YOUNG_SECONDS:
                with path.open() as mark:
                    fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(path.parent)


@contextmanager
def own_home(scratch: Path) -> Iterator[None]:
    """Ray processes started inside get `scratch` as their home.

    A head asks three cloud metadata addresses where it runs, and only a cluster file in its
    home folder stops that.
    """
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    changes = {
        "FISHLADDER_CACHE_DIR": os.environ.get("FISHLADDER_CACHE_DIR")
        or platformdirs.user_cache_dir("fishladder"),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(scratch),
        "HOME": str(scratch),
    }
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)
