"""Orders for a run, live or stopped. Each is checked now, and the loop finds it in the ledger."""

import time
from collections.abc import Mapping
from typing import Any

from fishladder_engine.errors import InputError
from fishladder_services.status import describe
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Action, Command
from fishladder_storage.run_folder import RunFolder

MAX_NOTE_LENGTH = 200
_MAX_QUEUED = 100


class Steering:
    """Each method returns one line that says what will happen."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def pause(self) -> str:
        self._order("pause")
        return "Paused. The run stays so, across restarts, until it is resumed."

    def resume(self) -> str:
        self._order("resume")
        if self._folder.is_running():
            return "Resumed."
        return "No longer paused, but stopped: `fishladder run` starts it."

    def stop(self) -> str:
        running = self._folder.is_running()
        self._order("stop", needs_loop=running)
        return "Stopping." if running else "The run is stopped already."

    def submit(self, net: bytes, note: str = "") -> str:
        from fishladder_engine.player_files import file_player

        if len(note) > MAX_NOTE_LENGTH or not note.isprintable():
            raise InputError(f"a note is one line of at most {MAX_NOTE_LENGTH} characters")
        player = file_player(net, "the submitted file")
        if not player.arch:
            raise InputError("the submitted file holds classic weights; only a net can be gated")
        with self._folder.ledger() as ledger:
            _check_room(ledger)
        digest = self._folder.store_net(player.data)
        arguments = {"sha256": digest, "arch": str(player.arch), "note": note}
        return self._order("submit", arguments, needs_loop=True)

    def rollback(self, generation: int) -> str:
        with self._folder.ledger() as ledger:
            if ledger.generation(generation).verdict != "promoted":
                raise InputError(f"generation {generation} was never the champion")
        return self._order("rollback", {"generation": generation}, needs_loop=True)

    def set(self, changes: Mapping[str, Any]) -> str:
        from fishladder_services.settings.stored import check_changes

        with self._folder.ledger() as ledger:
            checked = check_changes(ledger, changes)
        return self._order("set", checked, needs_loop=True)

    def _order(
        self, action: Action, arguments: dict[str, Any] | None = None, needs_loop: bool = False
    ) -> str:
        with self._folder.ledger(writable=True) as ledger, ledger.transaction():
            command = Command(ledger.next_key(Command), time.time(), action, arguments or {})
            if action in ("pause", "resume"):
                ledger.set_fact("paused", action == "pause")
            elif action != "stop":
                _check_room(ledger)
            if not needs_loop:
                command.applied_round = ledger.fact("round")
            ledger.save(command)
            ledger.add_event(f"Ordered: {describe(command)}")
        when = "" if self._folder.is_running() else ", for when the run next starts"
        return f"Queued{when}: {describe(command)}."


def _check_room(ledger: Ledger) -> None:
    if ledger.scalar("SELECT count(*) FROM commands WHERE applied_round IS NULL") >= _MAX_QUEUED:
        raise InputError(f"{_MAX_QUEUED} orders are queued already; let the run catch up")
