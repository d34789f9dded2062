"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

MAX_WORKERS = 16_384

Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Shards, folders of them, or runs.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**63 - 1, help="The same seed gives the same games.")
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_WORKERS, help="Worker processes. Default: one for each core."),
]
RayAddress = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Use this Ray cluster, not a private one."),
]
Nodes = Annotated[int | None, typer.Option(min=1, max=10**10, help="Nodes a move.")]
Movetime = Annotated[
    int | None, typer.Option(min=1, max=3_600_000, metavar="MS", help="Milliseconds a move.")
]
TimeControl = Annotated[
    str | None, typer.Option(metavar="8+0.08", help="Seconds a game, plus seconds a move.")
]
