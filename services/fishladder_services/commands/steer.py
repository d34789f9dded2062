"""`pause`, `resume`, `stop`, `submit`, `rollback` and `set`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fishladder_engine.errors import InputError
from fishladder_services.commands.options import Json
from fishladder_services.commands.status import Target
from fishladder_services.terminal import print_result

if TYPE_CHECKING:
    from fishladder_services.remote import RemoteRun
    from fishladder_services.steering import Steering


def pause(target: Target, as_json: Json = False) -> None:
    """Start no more work until `resume`. A pause outlasts a restart."""
    _say(_steering(target).pause(), as_json)


def resume(target: Target, as_json: Json = False) -> None:
    """End a pause."""
    _say(_steering(target).resume(), as_json)


def stop(target: Target, as_json: Json = False) -> None:
    """End the `run` command that works on a run."""
    _say(_steering(target).stop(), as_json)


def submit(
    target: Target,
    net: Annotated[Path, typer.Argument(metavar="NET", help="A net file.")],
    note: Annotated[str, typer.Option(help="One line, shown with the generation.")] = "",
    as_json: Json = False,
) -> None:
    """Put a net from elsewhere through the run's gate."""
    from fishladder_engine.arch import MAX_NET_BYTES

    if net.stat().st_size > MAX_NET_BYTES:
        raise InputError(f"{net} is larger than any net: the limit is {MAX_NET_BYTES:,} bytes")
    _say(_steering(target).submit(net.read_bytes(), note), as_json)


def rollback(
    target: Target,
    generation: Annotated[int, typer.Argument(metavar="N", min=0, help="An earlier champion.")],
    as_json: Json = False,
) -> None:
    """Make generation N the champion again, and train on from its net."""
    _say(_steering(target).rollback(generation), as_json)


def set(
    target: Target,
    assignments: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...")],
    as_json: Json = False,
) -> None:
    """Change settings for the work to come."""
    from fishladder_services.settings.resolve import parse_assignments

    _say(_steering(target).set(parse_assignments(assignments)), as_json)


def _steering(target: str) -> Steering | RemoteRun:
    from fishladder_services.remote import RemoteRun, is_url
    from fishladder_services.steering import Steering
    from fishladder_storage.run_folder import RunFolder

    return RemoteRun(target) if is_url(target) else Steering(RunFolder(Path(target)))


def _say(message: str, as_json: bool) -> None:
    print_result(as_json, {"message": message}, message)
