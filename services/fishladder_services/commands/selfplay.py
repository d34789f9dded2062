"""`selfplay`: training data without a run."""

from pathlib import Path
from typing import Annotated

import typer

from fishladder_services.commands.options import Json, RayAddress, Seed, Workers
from fishladder_services.terminal import print_result, progress

# A unit is a few seconds of work, and large enough for its shard to compress well.
NODES_IN_UNIT, MIN_UNIT, MAX_UNIT = 10_000_000, 2_000, 100_000
FEWEST_UNITS, SMALL_UNIT = 8, 10_000
TOTALS = ("positions", "rows", "games", "nodes", "bytes", "cpu_seconds")


def selfplay(
    player: Annotated[str, typer.Argument(metavar="PLAYER")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the shards go.")],
    positions: Annotated[int, typer.Option(min=1, max=10**13, help="Kept positions to write.")],
    nodes: Annotated[int, typer.Option(min=1, max=10**8, help="The soft node limit a move.")],
    book: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from these: EPD, FEN or PGN.")
    ] = None,
    chess960: Annotated[bool, typer.Option("--chess960", help="Play Chess960.")] = False,
    seed: Seed = 0,
    workers: Workers = None,
    ray_address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Play a player against itself, and write the positions as Parquet shards."""
    from fishladder_gating.books import read_book
    from fishladder_services.players import resolve_own_player
    from fishladder_storage.files import write_atomically
    from fishladder_workers.pool import Pool
    from fishladder_workers.selfplay import SelfplayUnit, book_share, play_unit

    chosen = resolve_own_player(player)
    boards = read_book(book, chess960) if book else []
    out.mkdir(parents=True, exist_ok=True)
    import fishladder_engine.games  # noqa: F401  Compiled once, here, rather than by each worker.

    size = min(NODES_IN_UNIT // nodes, max(positions // FEWEST_UNITS, SMALL_UNIT))
    count = -(-positions // max(MIN_UNIT, min(size, MAX_UNIT)))
    size = -(-positions // count)
    units = (
        SelfplayUnit(n, seed, size, nodes, book_share(boards, seed, n, size), chess960)
        for n in range(count)
    )
    totals: dict[str, float] = dict.fromkeys(TOTALS, 0)
    with Pool(workers, ray_address) as pool, progress() as report:
        shared = pool.share(chosen)
        for number, played in enumerate(pool.in_order(play_unit, ((shared, u) for u in units))):
            # Named by its rows, so that a second call never replaces other data.
            write_atomically(out / f"{number:06}-{played.digest[:16]}.parquet", played.shard)
            amounts = played.kept, played.rows, played.games, played.nodes, len(played.shard)
            for name, amount in zip(totals, (*amounts, played.cpu_seconds), strict=True):
                totals[name] += amount
            report(number + 1, count, f"self-play: {totals['positions']:,} positions")
    print_result(
        as_json,
        totals | {"shards": count},
        f"{totals['positions']:,} positions from {totals['games']:,} games, in {out} "
        f"({totals['positions'] / totals['cpu_seconds']:,.0f} a CPU-second)",
    )
