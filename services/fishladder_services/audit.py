"""Holding a run's files against its ledger."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fishladder_storage.files import is_intact
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Command, Unit
from fishladder_storage.run_folder import RunFolder

_UNITS_AT_ONCE = 1000


@dataclass(frozen=True)
class Finding:
    path: str  # Within the run's folder.
    problem: str


def stored_units(ledger: Ledger) -> Iterator[Unit]:
    """Page by page, so that neither memory nor a read transaction grows with the run."""
    page, first = "WHERE number >= ? AND sha256 IS NOT NULL ORDER BY number LIMIT ?", 0
    while units := ledger.all(Unit, page, max(first, ledger.first_kept_unit()), _UNITS_AT_ONCE):
        yield from units
        first = units[-1].number + 1


def check_shard(folder: RunFolder, ledger: Ledger, unit: Unit) -> Finding | None:
    path = folder.shard(unit)
    if is_intact(path, unit.sha256) or unit.number < ledger.first_kept_unit():  # Pruned just now.
        return None
    return _damage(folder, path, unit.size)


def unreplaced_shards(folder: RunFolder, ledger: Ledger) -> Iterator[Finding]:
    lost = "WHERE sha256 IS NULL AND digest IS NOT NULL AND number >= ?"
    for unit in ledger.all(Unit, lost, ledger.first_kept_unit()):
        yield finding(folder, folder.shard(unit), "was damaged, and is not yet played again")


def weight_files(folder: RunFolder, ledger: Ledger) -> list[Path]:
    """Every generation's net, those that wait for their gate, and the trainer's checkpoint."""
    hashes = [each for (each,) in ledger.query("SELECT sha256 FROM generations WHERE sha256 > ''")]
    queued = ledger.all(Command, "WHERE applied_round IS NULL AND action = 'submit'")
    hashes += [command.arguments["sha256"] for command in queued]
    paths = [folder.net(digest) for digest in dict.fromkeys(hashes)]
    weights = ledger.fact("weights")
    return paths + ([folder.checkpoint(weights["checkpoint"])] if "checkpoint" in weights else [])


def check_weights(folder: RunFolder, ledger: Ledger, path: Path) -> Finding | None:
    if is_intact(path, path.stem) or path not in weight_files(folder, ledger):  # Replaced just now.
        return None
    return _damage(folder, path)


def check_ledger(ledger: Ledger) -> Iterator[Finding]:
    for (complaint,) in ledger.query("PRAGMA integrity_check(1)"):
        if complaint != "ok":
            yield Finding("ledger.sqlite", f"is damaged: {' '.join(complaint.split())}")


def stray_shards(folder: RunFolder, ledger: Ledger) -> Iterator[Finding]:
    """No window holds them, but `train DIR` would read them."""
    for path in folder.shards.rglob("*.parquet"):
        is_named_as_ours = path.stem.isdecimal() and len(path.stem) < 16
        unit = is_named_as_ours and ledger.first(Unit, "WHERE number = ?", int(path.stem))
        if not unit or folder.shard(unit) != path:
            yield finding(folder, path, "is no shard of this run")


def finding(folder: RunFolder, path: Path, problem: str) -> Finding:
    return Finding(str(path.relative_to(folder.root)), problem)


def _damage(folder: RunFolder, path: Path, size: int = 0) -> Finding:
    if not path.is_file():
        return finding(folder, path, "is missing")
    if (found := path.stat().st_size) < size:
        return finding(folder, path, f"is cut short: it has {found:,} of {size:,} bytes")
    return finding(folder, path, "differs from its hash")
