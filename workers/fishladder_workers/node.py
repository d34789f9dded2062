"""This machine as a node of a Ray cluster, with Ray's token on and its outside calls off."""

import logging
import math
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from fishladder_engine.errors import FishladderError, InputError
from fishladder_workers.ray_environment import LOOPBACK_ONLY, QUIET, own_home
from fishladder_workers.ray_session import usable_cores, wait_for_head
from fishladder_workers.scratch import scratch_folder

_LEAVE_SECONDS, _REJOIN_SECONDS = 10, 2

_log = logging.getLogger("fishladder")


def run_node(ip: str, port: int, head: str | None, workers: int | None) -> None:
    """Until interrupted, be the head at `ip:port`, or a node of the cluster at `head`."""
    if not (os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")):
        raise InputError(
            "a cluster needs a secret: put the same one in RAY_AUTH_TOKEN on every machine, "
            "such as the output of `openssl rand -hex 32`"
        )
    try:  # Ray would go on trying for minutes.
        socket.create_server((ip, 0 if head else port)).close()
    except OSError as error:
        place, cause = ip if head else f"{ip}:{port}", os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on {place}: {cause}") from error
    os.environ.update(QUIET | LOOPBACK_ONLY)
    options = [f"--num-cpus={usable_cores() if workers is None else workers}"]
    if not head:
        options += ["--head", f"--port={port}", "--include-dashboard=false", "--no-monitor"]
        raise FishladderError(f"the Ray head ended: {_run_ray(ip, options)[1]}")
    has_ever_joined = False
    while True:
        wait_for_head(head, math.inf)
        has_joined, cause = _run_ray(ip, [*options, f"--address={head}"])
        if not (has_ever_joined := has_ever_joined or has_joined):
            raise FishladderError(f"cannot join the Ray cluster at {head}: {cause}")
        _log.warning("This node has lost its cluster, and will join it again: %s", cause)
        time.sleep(_REJOIN_SECONDS)


def _run_ray(ip: str, options: list[str]) -> tuple[bool, str]:
    """Until Ray ends. Returns whether it had come up, and its last words."""
    with scratch_folder() as scratch:
        output = scratch / "output.log"
        command = [sys.executable, "-P", "-m", "fishladder_workers.ray_start", ip, *options]
        command += ["--block", "--disable-usage-stats", "--include-log-monitor=false"]
        command += [f"--temp-dir={scratch / 'ray'}"]  # Or it would take the head's path.
        with own_home(scratch), output.open("w") as file:
            # In `scratch`, since workers would import from their working folder.
            node = subprocess.Popen(command, stdout=file, stderr=file, cwd=scratch)
        try:
            while node.poll() is None and not _is_up(scratch):
                time.sleep(0.1)
            if has_come_up := _is_up(scratch):
                _log.info("The node is up.")
            node.wait()
            if has_come_up:
                return True, "one of Ray's processes ended"
            return False, _last_error(output.read_text(errors="replace"))
        finally:
            node.terminate()  # It then tells the cluster that it is leaving.
            with suppress(subprocess.TimeoutExpired):
                node.wait(_LEAVE_SECONDS)


def _is_up(scratch: Path) -> bool:
    return (scratch / "ray" / "ray_current_cluster").exists()


def _last_error(output: str) -> str:
    """The first sentence of what follows the last frame of a traceback."""
    message = re.split(r"\n  File .*(?:\n    .*)*", output)[-1]
    return " ".join(message.split()).partition(". ")[0].partition(": ")[2]
