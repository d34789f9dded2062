"""The `fishladder` command: the list of commands, and how errors reach the user."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from fishladder_engine.errors import FishladderError, InputError
from fishladder_services.commands import (
    data,
    engine,
    export,
    match,
    node,
    pull,
    run,
    selfplay,
    spsa,
    status,
    steer,
    train,
    tune,
    upkeep,
)
from fishladder_services.terminal import start_logging

# In the order of --help. A command is named after its function.
COMMANDS: list[Callable[..., None]] = [
    run.run,
    status.status,
    run.serve,
    pull.pull,
    steer.pause,
    steer.resume,
    steer.stop,
    steer.submit,
    steer.rollback,
    steer.set,
    upkeep.verify,
    upkeep.prune,
    node.node,
    match.match,
    match.sprt,
    spsa.spsa,
    selfplay.selfplay,
    train.train,
    tune.tune,
    export.export,
    engine.uci,
    engine.eval,
    engine.bench,
]

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in COMMANDS:
    app.command()(command)
app.add_typer(data.app, name="data")


@app.callback(invoke_without_command=True)
def _fishladder(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Teach a chess engine to play, by self-play. Start with: fishladder run runs/first"""
    if version:
        from importlib import metadata

        print("fishladder", metadata.version("fishladder"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status: 0 done, 1 failed, 2 wrong input."""
    start_logging()
    try:
        return app(list(arguments), prog_name="fishladder", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _complain(error.format_message(), error.exit_code)
    except FishladderError as error:
        return _complain(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        wrong_path = FileNotFoundError, IsADirectoryError, NotADirectoryError, FileExistsError
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _complain(message, 2 if isinstance(error, wrong_path) else 1)


def _complain(message: str, status: int) -> int:
    print("fishladder:", " ".join(message.splitlines()), file=sys.stderr)
    return status


def main() -> None:
    # SIGTERM unwinds like Ctrl-C, so that Ray and outside engines are shut down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # No command does linear algebra large enough to repay OpenBLAS's spinning threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.exit(execute(sys.argv[1:]))
