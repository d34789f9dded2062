"""`uci`, `eval` and `bench`: the engine on its own."""

import sys
from typing import Annotated, TextIO

import typer

from fishladder_engine.errors import InputError

DEFAULT_PLAYER = "shipped"
Net = Annotated[str, typer.Option(metavar="PLAYER", help="The evaluation to play with.")]


def uci(net: Net = DEFAULT_PLAYER) -> None:
    """Run the engine over UCI, for a chess GUI or a match runner."""
    from importlib import metadata

    from fishladder_services.players import resolve_own_player

    player = resolve_own_player(net)
    from fishladder_engine.uci import Session

    name = f"fishladder {metadata.version('fishladder')}"
    Session(name, player, resolve_own_player, lambda text: print(text, flush=True)).serve(_input())


def eval(player: Annotated[str, typer.Argument(metavar="PLAYER")]) -> None:
    """Read a FEN a line, and print its static evaluation in centipawns for the side to move."""
    from fishladder_engine.fen import parse_fen
    from fishladder_services.players import resolve_own_player

    chosen = resolve_own_player(player)
    from fishladder_engine.searcher import Searcher

    searcher = Searcher(chosen, hash_mb=0)
    for number, line in enumerate(_input(), 1):
        try:
            if line.strip():
                print(searcher.evaluate(parse_fen(line)), flush=True)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None


def bench(net: Net = DEFAULT_PLAYER) -> None:
    """Run fixed searches, and print their nodes and the nodes for each CPU-second."""
    from fishladder_services.players import resolve_own_player

    player = resolve_own_player(net)
    from fishladder_engine.bench import bench_line

    print(bench_line(player))


def _input() -> TextIO:
    return open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)
