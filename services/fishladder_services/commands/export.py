"""`export`: a net for other engines."""

from pathlib import Path
from typing import Annotated

import typer

from fishladder_engine.errors import InputError
from fishladder_services.commands.outputs import check_outputs


def export(
    net: Annotated[str, typer.Argument(metavar="NET", help="A PLAYER that is a net.")],
    format_name: Annotated[str, typer.Option("--format", metavar="stockfish12|bullet")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
) -> None:
    """Write a net in another engine's format."""
    from fishladder_engine.exports import export_net
    from fishladder_services.players import resolve_own_player
    from fishladder_storage.files import write_atomically

    check_outputs([out], [Path(net)])
    player = resolve_own_player(net)
    if not player.arch:
        raise InputError(f"{net} is the {player.evaluation} evaluation, not a net")
    data = export_net(player.data, format_name.lower())
    write_atomically(out, data)
    print(f"{out}: {player.arch}, {len(data):,} bytes")
