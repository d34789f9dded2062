"""Which shards a round trains on."""

from dataclasses import dataclass

from fishladder_services.settings.model import Settings, Train
from fishladder_services.settings.schedule import settings_at
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Unit

_LEAST_EPOCHS = 0.01
_NEWEST_UNITS = """
    SELECT min(number) FROM (
        SELECT number, sum(kept) OVER (ORDER BY number DESC) - kept AS newer
        FROM units WHERE round <= ? AND number >= ?
    ) WHERE newer < ?
"""


@dataclass(frozen=True)
class Window:
    units: list[Unit]
    new_positions: int  # The round's own.
    all_positions: int  # Of every round up to this one.

    @property
    def positions(self) -> int:
        return sum(unit.kept for unit in self.units)

    def epochs(self, train: Train) -> float:
        wanted = train.reuse * self.new_positions / self.positions
        return min(max(wanted, _LEAST_EPOCHS), train.max_epochs)


def window_of(ledger: Ledger, number: int, train: Train) -> Window:
    """Units of the next round are left out, since how many are stored depends on timing."""
    new = ledger.scalar("SELECT sum(kept) FROM units WHERE round = ?", number)
    total = ledger.fact("trained_positions", 0) + new
    wanted = max(new, _window_positions(train, total))
    first = ledger.scalar(_NEWEST_UNITS, number, ledger.first_kept_unit(), wanted)
    units = ledger.all(Unit, "WHERE number >= ? AND round <= ? ORDER BY number", first, number)
    return Window(units, new, total)


def first_unit_ever_needed(ledger: Ledger, settings: Settings) -> int:
    """Within a stage of the schedule a window's start only moves on, but a stage may widen it."""
    trained, planned = ledger.fact("trained_positions", 0), ledger.fact("planned_positions", 0)
    later = [each.from_positions for each in settings.schedule if each.from_positions > planned]
    # A unit keeps at least the positions that were planned for it.
    totals = {planned: trained} | {start: max(start, trained) for start in later}
    reach = max(
        _window_positions(settings_at(settings, start).train, total) - (total - trained)
        for start, total in totals.items()
    )
    oldest = ledger.first_kept_unit()
    return int(ledger.scalar(_NEWEST_UNITS, ledger.fact("round") - 1, oldest, reach) or oldest)


def _window_positions(train: Train, total: int) -> float:
    return min(train.window * total, train.max_window_positions)
