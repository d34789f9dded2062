"""Dropping the oldest shards, for good. Nets, verdicts and ratings are never dropped."""

from dataclasses import dataclass

from fishladder_services.loop.window import first_unit_ever_needed
from fishladder_services.settings.stored import ordered_settings, stored_settings
from fishladder_storage.ledger import Ledger
from fishladder_storage.run_folder import RunFolder

# The first unit to keep: the oldest one from which on the shards fit.
_FIRST_THAT_FITS = """
    SELECT coalesce(max(number) + 1, 0) FROM (
        SELECT number, sum(size) OVER (ORDER BY number DESC) AS bytes
        FROM units WHERE number >= ? AND sha256 IS NOT NULL
    ) WHERE bytes > ?
"""
_SHARDS = "SELECT count(*), total(size) FROM units WHERE sha256 IS NOT NULL AND number >= ?"


@dataclass(frozen=True)
class Pruning:
    first_kept_unit: int
    deleted_shards: int
    deleted_bytes: int
    kept_bytes: int  # Above the budget if later windows need more.


def plan_pruning(ledger: Ledger, budget_bytes: int) -> Pruning:
    with ledger.transaction("DEFERRED"):
        before = ledger.first_kept_unit()
        needed = min(
            first_unit_ever_needed(ledger, settings)
            for settings in (stored_settings(ledger), ordered_settings(ledger))
        )
        first = max(before, min(needed, ledger.scalar(_FIRST_THAT_FITS, before, budget_bytes)))
        ((shards, size),), ((kept, kept_size),) = (
            ledger.query(_SHARDS, n) for n in (before, first)
        )
    return Pruning(first, shards - kept, int(size - kept_size), int(kept_size))


def prune(folder: RunFolder, ledger: Ledger, budget_bytes: int) -> Pruning:
    """The ledger comes first, so that no shard is ever missed. Safe beside a live run."""
    with ledger.transaction():
        plan = plan_pruning(ledger, budget_bytes)
        if plan.deleted_shards:
            ledger.set_fact("first_kept_unit", plan.first_kept_unit)
            ledger.set_fact("shard_bytes", plan.kept_bytes)
            ledger.add_event(f"Dropped the shards before unit {plan.first_kept_unit}")
    folder.delete_shards_before(ledger.first_kept_unit())
    return plan
