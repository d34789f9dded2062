"""`node`."""

import ipaddress
from contextlib import suppress
from typing import Annotated

import typer

from fishladder_engine.errors import InputError
from fishladder_services.commands.options import MAX_WORKERS
from fishladder_services.terminal import log


def node(
    ip: Annotated[str, typer.Option(help="This machine's address on a private network.")],
    join: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The head. Default: be the head.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The head's port.")] = 6379,
    workers: Annotated[
        int | None, typer.Option(min=0, max=MAX_WORKERS, help="Default: one for each core.")
    ] = None,
) -> None:
    """Start a Ray cluster's head, or join this machine to one, for `run --ray-address`."""
    try:
        ipaddress.IPv4Address(ip)
    except ValueError as error:
        raise InputError(f"--ip {ip!r} is not an IPv4 address") from error
    import fishladder_engine.games  # noqa: F401 (compiled before the node joins, so it works at once)
    from fishladder_workers.node import run_node

    log.info("Starting a node. Runs reach its cluster by --ray-address %s", join or f"{ip}:{port}")
    with suppress(KeyboardInterrupt):
        run_node(ip, port, join, workers)
