"""Waiting for other processes. The tests use it too."""

import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def wait_until[T](condition: Callable[[], T], what: str = "a condition", seconds: float = 300) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.03)
    return result


def is_alive(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
