"""`match` and `sprt`: testing one player against another."""

from pathlib import Path
from typing import Annotated

import typer

from fishladder_engine.errors import InputError
from fishladder_services.commands.options import (
    Json,
    Movetime,
    Nodes,
    RayAddress,
    Seed,
    TimeControl,
    Workers,
)
from fishladder_services.terminal import log, print_result

_MAX_GAMES = 2_000_000_000
_SLOW_BOOK_BYTES = 3_000_000


def match(
    first: Annotated[str, typer.Argument(metavar="A", help="A PLAYER. Results are A's.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Its opponent.")],
    games: Annotated[
        int | None, typer.Option(min=2, max=_MAX_GAMES, help="Play this many games, in pairs.")
    ] = None,
    sprt: Annotated[
        str | None,
        typer.Option(metavar="LO,HI", help="Play until one bound, in normalized Elo, is accepted."),
    ] = None,
    max_games: Annotated[
        int | None, typer.Option(min=2, max=_MAX_GAMES, help="End an undecided --sprt here.")
    ] = None,
    nodes: Nodes = None,
    movetime: Movetime = None,
    tc: TimeControl = None,
    equal_time: Annotated[
        bool, typer.Option("--equal-time", help="Scale --nodes by each net's cost, as gates do.")
    ] = False,
    book: Annotated[
        Path | None, typer.Option(metavar="FILE", help="EPD, FEN or PGN. Default: random moves.")
    ] = None,
    book_plies: Annotated[
        int | None, typer.Option(min=1, help="Use only this many plies of each game in a PGN book.")
    ] = None,
    chess960: Annotated[bool, typer.Option("--chess960", help="Play Chess960.")] = False,
    resign: Annotated[
        str | None, typer.Option(metavar="CP,PLIES|off", help="Default: 1500,6.")
    ] = None,
    draw: Annotated[
        str | None, typer.Option(metavar="CP,PLIES,AFTER_PLY|off", help="Default: 10,12,70.")
    ] = None,
    patience: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", help="An outside engine silent this long past its limit has hung."
        ),
    ] = 10.0,
    pgn: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the games to this file.")
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the score here, and resume from it if it exists."),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    ray_address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Play two players against each other, for a fixed length or until an SPRT decides."""
    from dataclasses import replace

    from fishladder_engine.player import Player
    from fishladder_gating.books import read_book
    from fishladder_gating.conditions import pairs_of, parse_adjudication, parse_limits
    from fishladder_gating.equal_time import equal_time_nodes
    from fishladder_gating.match import Match
    from fishladder_gating.sprt import Bounds
    from fishladder_services.match_session import MatchSession
    from fishladder_services.players import resolve_player
    from fishladder_workers.records import Contest

    if (games is None) == (sprt is None) or (games and max_games):
        raise InputError("give either --games, or --sprt with or without --max-games")
    pairs = pairs_of(games or max_games or _MAX_GAMES)
    if not 0.1 <= patience <= 3600:
        raise InputError("--patience must be from 0.1 to 3600 seconds")
    files = [path.resolve() for path in (book, pgn, state) if path]
    if len(set(files)) < len(files):
        raise InputError("--book, --pgn and --state must be different files")
    rules = Match(pairs, None if sprt is None else Bounds.parse(sprt))
    limits = parse_limits(nodes, movetime, tc)
    adjudication = parse_adjudication(resign, draw)
    a, b = resolve_player(first), resolve_player(second)
    if a.name == b.name:
        a, b = replace(a, name=f"{a.name} (A)"), replace(b, name=f"{b.name} (B)")
    budgets = limits, limits
    if equal_time:
        if not (nodes and isinstance(a, Player) and isinstance(b, Player)):
            raise InputError("--equal-time needs --nodes, and two of fishladder's own players")
        budgets = (
            replace(limits, nodes=equal_time_nodes(a, nodes)),
            replace(limits, nodes=equal_time_nodes(b, nodes)),
        )
    if book and book.is_file() and book.stat().st_size > _SLOW_BOOK_BYTES:
        log.info("Checking every opening of %s. A part of it would start sooner.", book)
    positions = read_book(book, chess960, book_plies) if book else None
    if positions:
        twins = f", without {positions.duplicates:,} duplicates" if positions.duplicates else ""
        log.info("%s: %s openings%s", book, f"{len(positions):,}", twins)
        chess960 = positions.chess960
    contest = Contest(a, b, budgets, adjudication, patience)
    session = MatchSession(contest, rules, seed, positions, chess960, pgn, state)
    try:
        session.play(workers, ray_address)
    finally:
        if session.match.pairs:
            print_result(as_json, session.values(), session.report())


def sprt(
    ptnml: Annotated[
        str, typer.Option(metavar="A,B,C,D,E", help="Pairs that scored 0, 0.5, 1, 1.5, 2 points.")
    ],
    bounds: Annotated[
        str | None, typer.Option(metavar="LO,HI", help="H0 and H1, in normalized Elo.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the gate's statistics for given pair counts."""
    from fishladder_gating.match import Match
    from fishladder_gating.pentanomial import parse_ptnml
    from fishladder_gating.report import match_values, result_block
    from fishladder_gating.sprt import Bounds

    counts = parse_ptnml(ptnml)
    played = Match(sum(counts), None if bounds is None else Bounds.parse(bounds), counts)
    print_result(as_json, match_values(played), result_block(played))
