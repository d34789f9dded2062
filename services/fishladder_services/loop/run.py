"""What every step of the loop works with."""

from dataclasses import dataclass

from fishladder_engine.player import Player
from fishladder_services.loop.monitor import Monitor
from fishladder_services.players import generation_player
from fishladder_services.settings.model import Settings
from fishladder_services.settings.stored import present_settings
from fishladder_storage.ledger import Ledger
from fishladder_storage.run_folder import RunFolder
from fishladder_workers.pool import Pool


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    ledger: Ledger
    pool: Pool
    monitor: Monitor
    signature: int  # The engine's. Games repeat only under the same one.

    def settings(self) -> Settings:
        return present_settings(self.ledger)

    def player(self, generation: int) -> Player:
        return generation_player(self.folder, self.ledger.generation(generation))
