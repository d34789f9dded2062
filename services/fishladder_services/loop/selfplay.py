"""A round's units: planning them, playing them, and playing again any that were damaged."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from fishladder_engine.errors import FishladderError
from fishladder_engine.player import Player
from fishladder_services.audit import check_shard
from fishladder_services.loop.run import Run
from fishladder_services.settings.model import Settings
from fishladder_services.settings.schedule import cut_into_units, derived_seed, round_positions
from fishladder_storage.files import sha256
from fishladder_storage.records import Unit
from fishladder_workers.jobs import Job
from fishladder_workers.pool import Pool
from fishladder_workers.selfplay import PlayedUnit, SelfplayUnit, play_unit

_SLOW_NODES_A_SECOND, _NODES_OF_OVERHEAD = 500_000, 100
_UNITS_IN_A_COMMIT, _WRITERS = 32, 8  # Waiting for the disk unit by unit would hold a cluster up.


@dataclass(frozen=True)
class _Parcel:
    """A played unit, packed so that the coordinator neither copies nor hashes its shard."""

    played: PlayedUnit
    shard: NDArray[np.uint8]  # Ray maps an array where it would copy bytes.
    sha256: str


def plan_round(run: Run, number: int) -> None:
    """Fix the round's remaining units, and those of the next that overlap its training."""
    ledger = run.ledger
    if ledger.fact("planned_round", 0) >= number:
        return
    with ledger.transaction():
        settings, before = run.settings(), ledger.fact("planned_positions", 0)
        early = ledger.scalar("SELECT total(positions) FROM units WHERE round = ?", number)
        whole = max(round_positions(settings.selfplay, before), int(early))
        _add_units(run, settings, number, whole, whole - int(early))
        ledger.set_fact("planned_positions", before + whole)
        ledger.set_fact("planned_round", number)

        settings = run.settings()
        whole = round_positions(settings.selfplay, before + whole)
        _add_units(run, settings, number + 1, whole, round(whole * settings.selfplay.ahead))


def unplayed_units(run: Run) -> list[Unit]:
    unplayed = "WHERE sha256 IS NULL AND number >= ? ORDER BY number"
    return run.ledger.all(Unit, unplayed, run.ledger.first_kept_unit())


def watch_for_late_units(pool: Pool) -> None:
    def seconds(play: object, player: object, unit: SelfplayUnit) -> float:
        return unit.positions * (unit.nodes + _NODES_OF_OVERHEAD) / _SLOW_NODES_A_SECOND

    pool.expect(_play_and_pack, seconds)


def play_units(run: Run, units: Sequence[Unit]) -> Generator[Unit]:
    """Yield each unit, in order, once it is stored."""

    @cache
    def shared_player(generation: int) -> Player:
        return run.pool.share(run.player(generation))

    def write(unit: Unit, parcel: _Parcel) -> None:
        run.folder.store(run.folder.shard(unit), parcel.shard.data)

    calls = ((play_unit, shared_player(unit.player), order_for(unit)) for unit in units)
    waiting = iter(units)
    with (
        closing(run.pool.jobs_in_order(_play_and_pack, calls, _UNITS_IN_A_COMMIT)) as batches,
        ThreadPoolExecutor(_WRITERS, "writer") as writers,
    ):
        for jobs in batches:
            batch = list(islice(waiting, len(jobs)))
            parcels = list(map(_parcel_of, batch, jobs, strict=True))
            # The files come first: if we die before the ledger knows one, it is written again.
            list(writers.map(write, batch, parcels))
            with run.ledger.transaction():
                for unit, parcel, job in zip(batch, parcels, jobs, strict=True):
                    _record(run, unit, parcel)
                    run.monitor.workers.add_selfplay(job.worker, parcel.played)
            yield from batch


def reopen_damaged_units(run: Run, units: Sequence[Unit]) -> bool:
    """Set aside each shard that differs from its hash, to be played again. True if any did."""
    ledger, found = run.ledger, False
    for suspect in units:
        run.monitor.beat()
        (unit,) = ledger.all(Unit, "WHERE number = ?", suspect.number)
        if not (unit.sha256 and (damage := check_shard(run.folder, ledger, unit))):
            continue
        path = run.folder.shard(unit)
        with suppress(FileNotFoundError):
            path.replace(path.with_suffix(".damaged"))
        found, unit.sha256 = True, None
        with ledger.transaction():
            ledger.save(unit)
            ledger.add_to_facts(positions=-unit.kept, games=-unit.games, shard_bytes=-unit.size)
            run.monitor.event(
                f"{damage.path} {damage.problem}, and will be played again", "warning"
            )
    return found


def _add_units(run: Run, settings: Settings, number: int, whole: int, positions: int) -> None:
    selfplay, champion = settings.selfplay, run.ledger.fact("champion")
    sizes = cut_into_units(selfplay, whole, positions)
    for unit, size in enumerate(sizes, run.ledger.next_key(Unit)):
        seed = derived_seed(settings.seed, "selfplay", unit)
        run.ledger.save(Unit(unit, number, champion, seed, size, selfplay.nodes, selfplay.chess960))


def order_for(unit: Unit) -> SelfplayUnit:
    return SelfplayUnit(unit.number, unit.seed, unit.positions, unit.nodes, chess960=unit.chess960)


def _play_and_pack(
    play: Callable[[Player, SelfplayUnit], PlayedUnit], player: Player, unit: SelfplayUnit
) -> _Parcel:
    """Runs on a worker."""
    played = play(player, unit)
    shard = np.frombuffer(played.shard, np.uint8)
    return _Parcel(replace(played, shard=b""), shard, sha256(played.shard))


def _parcel_of(unit: Unit, job: Job[_Parcel]) -> _Parcel:
    try:
        return job.result()
    except FishladderError as error:
        raise FishladderError(f"unit {unit.number} failed: {error}") from error


def _record(run: Run, unit: Unit, parcel: _Parcel) -> None:
    played = parcel.played
    has_changed = unit.digest not in (None, played.digest)
    unit.sha256, unit.size = parcel.sha256, len(parcel.shard)
    unit.digest, unit.signature = played.digest, run.signature
    unit.kept, unit.games, unit.cpu_seconds = played.kept, played.games, played.cpu_seconds
    run.ledger.save(unit)
    run.ledger.add_to_facts(
        positions=unit.kept,
        games=unit.games,
        shard_bytes=unit.size,
        selfplay_cpu_seconds=unit.cpu_seconds,
    )
    if has_changed:
        run.monitor.event(f"Unit {unit.number} has new games, as the engine has changed")
