"""Playing stored units again, to prove that their shards are what the engine plays."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache

from fishladder_engine.player import Player
from fishladder_services.audit import Finding, finding
from fishladder_services.loop.selfplay import order_for
from fishladder_services.players import generation_player
from fishladder_services.terminal import progress
from fishladder_storage.files import is_intact
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Unit
from fishladder_storage.run_folder import RunFolder
from fishladder_storage.shards import read_shard, rows_digest
from fishladder_workers.pool import Pool
from fishladder_workers.selfplay import PlayedUnit, SelfplayUnit, play_unit

_STORED = "FROM units WHERE sha256 IS NOT NULL AND number >= ?"


@dataclass
class OtherEngine:
    """Units that only the release which played them can replay."""

    signature: int
    units: int
    first_unit: int
    last_unit: int


@dataclass
class Replay:
    signature: int | None = None
    replayed: list[int] = field(default_factory=list)
    other_engines: list[OtherEngine] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)


def replay_units(folder: RunFolder, ledger: Ledger, count: int, pool: Pool | None) -> Replay:
    """`count` units, drawn anew each time from those that this engine played."""
    from fishladder_engine.bench import signature

    first, ours = ledger.first_kept_unit(), signature()
    others = ledger.query(
        f"SELECT signature, count(*), min(number), max(number) {_STORED} AND signature != ? "
        "GROUP BY 1 ORDER BY 3",
        first,
        ours,
    )
    replay = Replay(ours, other_engines=[OtherEngine(*row) for row in others])
    numbers = [
        n for (n,) in ledger.query(f"SELECT number {_STORED} AND signature = ?", first, ours)
    ]
    chosen = sorted(random.sample(numbers, min(count, len(numbers))))

    @lru_cache(maxsize=4)
    def player(generation: int) -> Player:
        return generation_player(folder, ledger.generation(generation))

    @cache
    def can_play(generation: int) -> bool:
        """A damaged net is never played. The check of the files names it."""
        net = ledger.generation(generation).sha256
        return net is None or is_intact(folder.net(net), net)

    units = [unit for n in chosen for unit in ledger.all(Unit, "WHERE number = ?", n)]
    units = [unit for unit in units if can_play(unit.player)]
    calls = ((player(unit.player), order_for(unit)) for unit in units)
    with progress() as report:
        for unit, played in zip(units, _play(calls, pool), strict=True):
            path = folder.shard(unit)
            stored = rows_digest(read_shard(path)) if is_intact(path, unit.sha256) else unit.digest
            if not played.digest == unit.digest == stored:
                replay.problems.append(finding(folder, path, "differs from its replay"))
            replay.replayed.append(unit.number)
            report(len(replay.replayed), len(units), "replaying")
    return replay


def _play(calls: Iterator[tuple[Player, SelfplayUnit]], pool: Pool | None) -> Iterator[PlayedUnit]:
    if pool is None:
        yield from (play_unit(*call) for call in calls)
        return
    with pool:
        yield from pool.in_order(
            play_unit, ((pool.share(player), order) for player, order in calls)
        )
