"""Ray's switches. Left alone, it listens on every interface and calls home. Loads without Ray."""

import os
import secrets
import site
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fishladder_engine.cache import CACHE_VARIABLE, cache_root

# Ray reads these when it is imported.
QUIET = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",  # Even a disabled report is sent once, unless it can't be.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or `uv run` makes Ray upload the working folder.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # It answers SIGTERM with a crash trace.
    "RAY_event_stats": "0",
    "RAY_ROTATION_MAX_BYTES": "10000000",
    "RAY_ROTATION_BACKUP_COUNT": "2",
    "RAY_worker_niceness": "0",  # Games on a clock must not yield to every other process.
    "RAY_grpc_client_keepalive_time_ms": "20000",  # Notice a cut network in 40 s, not in 360.
    "RAY_grpc_client_keepalive_timeout_ms": "20000",
    "RAY_health_check_period_ms": "2000",  # Give a silent node up after 35 s, not after 65.
    "RAY_health_check_timeout_ms": "5000",
    "RAY_task_events_report_interval_ms": "0",  # The head would remember 100,000 tasks.
    "RAY_enable_metrics_collection": "0",
    "NUMBA_NUM_THREADS": "1",
}
# On Linux too, a process that is given no address then takes loopback, and looks for no other.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# One token for the process, since Ray remembers the first that it reads.
PRIVATE = LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def own_home(scratch: Path) -> Iterator[None]:
    """Ray processes started inside get `scratch` as their home.

    A head asks three cloud metadata addresses where it runs, and only a cluster file in its
    home folder stops that.
    """
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    changes = {
        CACHE_VARIABLE: cache_root(),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(scratch),
        "SPT_NOENV": "1",  # Or a new process title overwrites the variable that the janitor seeks.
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
