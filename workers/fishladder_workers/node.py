"""This machine as a node of a Ray cluster, with Ray's token on and its outside calls off."""

import os
import subprocess
import sys
from contextlib import suppress

from fishladder_engine.errors import FishladderError, InputError
from fishladder_workers.ray_environment import cluster_environment, own_home
from fishladder_workers.scratch import scratch_folder

_LEAVE_SECONDS = 10


def run_node(ip: str, port: int, head: str | None, workers: int | None) -> None:
    """Until interrupted, be the head at `ip:port`, or a node of the cluster at `head`."""
    if not (os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")):
        raise InputError(
            "a cluster needs a secret: put the same one in RAY_AUTH_TOKEN on every machine, "
            "such as the output of `openssl rand -hex 32`"
        )
    options = [f"--node-ip-address={ip}", "--block", "--disable-usage-stats"]
    options += [f"--address={head}"] if head else ["--head", f"--port={port}"]
    options += [] if head else ["--include-dashboard=false"]
    options += [] if workers is None else [f"--num-cpus={workers}"]
    with scratch_folder() as scratch:
        with own_home(scratch):
            node = subprocess.Popen(
                [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", *options],
                env=os.environ | cluster_environment(ip),
                stdout=subprocess.DEVNULL,  # Advice on Ray's own commands.
                cwd=scratch,  # Workers would import from their working folder.
            )
        try:
            raise FishladderError(f"the Ray node ended with status {node.wait()}")
        finally:
            node.terminate()  # It then tells the cluster that it is leaving.
            with suppress(subprocess.TimeoutExpired):
                node.wait(_LEAVE_SECONDS)
