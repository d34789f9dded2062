"""Starting Ray on this machine, or joining a cluster, and leaving nothing behind."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any
from unittest.mock import DEFAULT, patch

from fishladder_engine.errors import FishladderError, InputError
from fishladder_workers.ray_environment import LOOPBACK_ONLY, PRIVATE, QUIET, own_home
from fishladder_workers.scratch import scratch_folder

_OBJECT_STORE_BYTES = 400_000_000  # Only the pages in use take memory.
_HEAD_SECONDS = 20  # It may have been started just now.
_DRIVER_OPTIONS: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def local_ray(workers: int | None) -> Iterator[None]:
    """A private Ray on loopback. Without a count, one worker for each core that we may use."""
    os.environ.update(QUIET | PRIVATE)
    import ray

    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise FishladderError("Ray was imported before its settings, and would listen everywhere")
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        stack.callback(ray.shutdown)
        with own_home(scratch), _own_sigterm_handler(), _without_monitors():
            ray.init(
                address="local",
                num_cpus=workers or usable_cores(),
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                **_DRIVER_OPTIONS,
            )
        yield


@contextmanager
def cluster_ray(address: str) -> Iterator[None]:
    """Join the cluster that this machine is a node of, with the token from the environment."""
    wait_for_head(address, _HEAD_SECONDS)
    os.environ.update(QUIET | LOOPBACK_ONLY)
    import ray

    try:
        try:
            with _own_sigterm_handler():
                ray.init(address=address, **_DRIVER_OPTIONS)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise FishladderError(f"cannot join the Ray cluster at {address}: {cause}") from error
        yield
    finally:
        ray.shutdown()


def usable_cores() -> int:
    """Ray knows a container's CPU quota, but not the affinity mask. Imports Ray."""
    from ray._private.utils import get_num_cpus

    return max(1, min(int(get_num_cpus()), len(os.sched_getaffinity(0))))


def wait_for_head(address: str, seconds: float) -> None:
    """Ray itself would go on trying for minutes, in silence."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f"the Ray address {address!r} is not HOST:PORT")
    deadline, has_said_so = time.monotonic() + seconds, False
    while True:
        try:
            socket.create_connection((host.strip("[]"), int(port)), _HEAD_SECONDS).close()
            return
        except (OSError, UnicodeError) as error:
            if time.monotonic() >= deadline:
                raise FishladderError(f"no Ray head answers at {address}: {error}") from error
            if seconds > _HEAD_SECONDS and not has_said_so:
                has_said_so = True
                logging.getLogger("fishladder").info("Waiting for %s: %s", address, error)
        time.sleep(0.2)


def _without_monitors() -> AbstractContextManager[object]:
    """The autoscaler and the forwarder of logs serve nobody here, and `ray.init` has no switch."""
    return patch.multiple(
        "ray._private.node.Node", start_monitor=DEFAULT, start_log_monitor=DEFAULT
    )


@contextmanager
def _own_sigterm_handler() -> Iterator[None]:
    """`ray.init` installs its own, which exits at once with status 15."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    except SystemExit as exit:
        if exit.code == signal.SIGTERM:
            signal.signal(signal.SIGTERM, handler)
            signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, handler)
