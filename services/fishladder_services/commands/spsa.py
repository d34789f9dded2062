"""`spsa`: tuning the search's margins for one evaluation."""

from typing import Annotated

import typer

from fishladder_services.commands.options import (
    Json,
    Movetime,
    Nodes,
    RayAddress,
    Seed,
    TimeControl,
    Workers,
)
from fishladder_services.terminal import print_result, progress


def spsa(
    player: Annotated[str, typer.Argument(metavar="PLAYER", help="Its margins are the start.")],
    games: Annotated[int, typer.Option(min=2, max=10**9, help="Play this many games, in pairs.")],
    nodes: Nodes = None,
    movetime: Movetime = None,
    tc: TimeControl = None,
    margins: Annotated[
        list[str] | None,
        typer.Option("--margin", metavar="NAME", help="Tune this one. Default: all but counts."),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    ray_address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Tune the search's margins by self-play, and print the PLAYER that has them."""
    from fishladder_engine.margins import tunable_margins
    from fishladder_gating.conditions import pairs_of, parse_limits
    from fishladder_services.margin_tuning import tune_margins
    from fishladder_services.players import resolve_own_player
    from fishladder_workers.pool import Pool

    length = pairs_of(games)
    limits, start = parse_limits(nodes, movetime, tc), resolve_own_player(player)
    tuned, played = tunable_margins(start, margins or ()), 0
    import fishladder_engine.searcher  # noqa: F401  Compiles once, and not in every worker.

    try:
        with Pool(workers, ray_address) as pool, progress() as report:
            for pairs, values in tune_margins(start, tuned, limits, length, seed, pool):
                tuned, played = values, 2 * pairs
                report(played, games, f"{played:,} games")
    finally:  # After an interrupt too, as the PLAYER printed is a start for the next call.
        if played:
            spelled = player + "".join(f",{name}={value}" for name, value in tuned.items())
            print_result(as_json, {"player": spelled, "margins": tuned, "games": played}, spelled)
