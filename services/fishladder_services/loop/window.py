"""Which shards a round trains on."""

from dataclasses import dataclass

from fishladder_services.settings.model import Train
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Unit

_LEAST_EPOCHS = 0.01
_NEWEST_UNITS = """
    SELECT min(number) FROM (
        SELECT number, sum(kept) OVER (ORDER BY number DESC) - kept AS newer
        FROM units WHERE round <= ?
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
    wanted = max(new, min(train.window * total, train.max_window_positions))
    first = ledger.scalar(_NEWEST_UNITS, number, wanted)
    units = ledger.all(Unit, "WHERE number >= ? AND round <= ? ORDER BY number", first, number)
    return Window(units, new, total)
