"""`data`: training data to and from other tools, and what it holds."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from fishladder_services.commands.options import Data, Json
from fishladder_services.commands.outputs import check_outputs
from fishladder_services.terminal import print_result, progress
from fishladder_trainer.datasets.formats import DataFormat
from fishladder_trainer.settings import TrainSettings

app = typer.Typer(help="Import, export and inspect training data.", rich_markup_mode=None)
Pawn = Annotated[
    int,
    typer.Option(min=1, max=10_000, help="A pawn in the file's scores. Stockfish 12's is 208."),
]


@app.command("export")
def export_data(
    data: Data,
    data_format: Annotated[DataFormat, typer.Option("--format", case_sensitive=False)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    every_row: Annotated[
        bool, typer.Option("--all", help="Also the positions that the trainer's filters drop.")
    ] = False,
    pawn: Pawn = 100,
    as_json: Json = False,
) -> None:
    """Write the kept positions in another tool's format."""
    from fishladder_storage.shards import find_shards

    shards = find_shards(data)
    check_outputs([out], shards)
    from fishladder_trainer.datasets.exporting import export_shards

    with progress() as show:
        count = export_shards(
            shards, data_format, out, every_row, pawn, lambda n: show(n, len(shards), "exporting")
        )
    print_result(as_json, {"positions": count}, f"{out}: {count:,} positions")


@app.command("import")
def import_data(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", exists=True, dir_okay=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the shards go.")],
    data_format: Annotated[
        DataFormat | None,
        typer.Option("--format", case_sensitive=False, help="Default: told by each file's start."),
    ] = None,
    pawn: Pawn = 100,
    as_json: Json = False,
) -> None:
    """Turn other tools' files into shards. One bad line refuses them all."""
    from fishladder_trainer.datasets.importing import import_files

    with progress() as show:
        done = import_files(
            files, data_format, out, pawn, lambda rows: show(rows, None, f"{rows:,} positions")
        )
    values = {"rows": done.rows, "positions": done.kept}
    print_result(as_json, values, f"{out}: {done.rows:,} positions, of which {done.kept:,} kept")


@app.command()
def stats(
    data: Data,
    memory_mb: Annotated[
        int, typer.Option(help="As for train: duplicates are found within what fits at once.")
    ] = TrainSettings.memory_mb,
    as_json: Json = False,
) -> None:
    """Count what the trainer would learn from, and what it would drop and why."""
    from fishladder_storage.shards import find_shards

    shards = find_shards(data)
    from fishladder_trainer.datasets.stats import data_stats

    with progress() as show:
        found = data_stats(shards, memory_mb, lambda share: show(share, 1, "counting"))
    print_result(as_json, asdict(found), found.describe())
