"""`run` and `serve`."""

import math
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from fishladder_engine.errors import InputError
from fishladder_services.commands.options import Json, RayAddress, Workers
from fishladder_services.commands.status import status

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8470
_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_TIME_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?([dhms])")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The run's folder.")]
Host = Annotated[str, typer.Option(help="Listen here. Beyond loopback, reading needs a token.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
PublicUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Where a proxy in front is reached.")
]
Public = Annotated[bool, typer.Option("--public", help="Let anyone read, without a token.")]


def run(
    directory: Folder,
    preset: Annotated[str | None, typer.Option(help="quick, standard (default) or long.")] = None,
    config: Annotated[Path | None, typer.Option(help="Settings in a TOML file.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same run.")] = None,
    workers: Workers = None,
    generations: Annotated[
        int | None, typer.Option(min=0, help="Stop once the run has this many verdicts.")
    ] = None,
    time_limit: Annotated[
        str | None, typer.Option("--time", metavar="90m", help="Stop after this long.")
    ] = None,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    public_url: PublicUrl = None,
    public: Public = False,
    ray_address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Start a run in DIR, or resume the one there, and serve its dashboard."""
    deadline = time.monotonic() + (math.inf if time_limit is None else _seconds(time_limit))
    from fishladder_services.loop.coordinator import Call, coordinate
    from fishladder_services.loop.request import Request
    from fishladder_services.settings.resolve import parse_assignments, read_config
    from fishladder_services.web.access import Exposure
    from fishladder_services.web.server import listen, serving
    from fishladder_storage.run_folder import RunFolder

    folder, exposure = RunFolder(directory), Exposure(host, public_url, public)
    identity = {"preset": preset, "seed": seed}
    request = Request(
        config=read_config(config) if config else None,
        identity={key: value for key, value in identity.items() if value is not None},
        changes=parse_assignments(assignments or []),
    )
    start = request.check(folder)
    with listen(host, port) as listener, folder.locked():
        start.apply(folder, request)
        with serving(folder, exposure, listener):
            coordinate(folder, Call(workers, ray_address, generations, deadline))
    status(str(directory.absolute()), as_json)


def serve(
    directory: Folder,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    public_url: PublicUrl = None,
    public: Public = False,
) -> None:
    """Serve the dashboard and the API alone, for a live or stopped run."""
    from fishladder_services.web.access import Exposure
    from fishladder_services.web.server import listen, serving
    from fishladder_storage.run_folder import RunFolder

    folder, exposure = RunFolder(directory), Exposure(host, public_url, public)
    with (
        folder.ledger(),
        listen(host, port) as listener,
        suppress(KeyboardInterrupt),
        serving(folder, exposure, listener) as server,
    ):
        # A `join` would sleep through a signal that lands on another thread.
        while server.is_alive():
            time.sleep(0.2)


def _seconds(text: str) -> float:
    parts = _TIME_PART.findall(text.lower())
    if not parts or _TIME_PART.sub("", text.lower()).strip():
        raise InputError(f"--time {text!r} is not a time: write 45s, 90m, 1h30m or 2d")
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts)
