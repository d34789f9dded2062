"""What `fishladder run` was asked for: a new run, or more of the one in the folder."""

import time
from dataclasses import dataclass, field
from typing import Any

from fishladder_engine.errors import InputError
from fishladder_engine.player import Player
from fishladder_services.players import resolve_own_player
from fishladder_services.settings.model import Settings, flatten
from fishladder_services.settings.resolve import (
    config_settings,
    config_text,
    new_settings,
    read_config,
)
from fishladder_services.settings.stored import (
    check_anchors,
    check_changes,
    store_settings,
    stored_settings,
)
from fishladder_services.steering import Steering
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Generation
from fishladder_storage.run_folder import RunFolder


@dataclass(frozen=True)
class Request:
    config: dict[str, Any] | None = None  # The contents of --config.
    identity: dict[str, Any] = field(default_factory=dict)  # --preset and --seed.
    changes: dict[str, Any] = field(default_factory=dict)  # --set.

    def check(self, folder: RunFolder) -> Beginning | Resumption:
        """Raise InputError if anything is wrong. Nothing is written until `apply`."""
        if folder.is_running():
            raise folder.already_running()
        return self._beginning() if folder.is_new() else self._resumption(folder)

    def _beginning(self) -> Beginning:
        config, changes = self.config or {}, self.changes | self.identity
        settings = new_settings(config, changes)
        check_anchors(settings)
        start = resolve_own_player(settings.start)
        if start.margins:
            raise InputError(f"start = {settings.start}: a run plays with the default margins")
        if start.arch and start.name != "random":
            settings = new_settings(config, changes, start.arch)
        return Beginning(settings, start)

    def _resumption(self, folder: RunFolder) -> Resumption:
        with folder.ledger() as ledger:
            first = check_config_is_unedited(folder, ledger)
            for key, value in self.identity.items():
                if value != (began := getattr(first, key)):
                    raise InputError(f"this run began with --{key} {began}, not {value}")
            if self.config is not None and self.config != ledger.fact("first_config"):
                name = _first_difference(first, new_settings(self.config, self.identity))
                if name:
                    raise InputError(f"--config differs from what this run began with, in {name}")
            return Resumption(check_changes(ledger, self.changes) if self.changes else {})


@dataclass(frozen=True)
class Beginning:
    settings: Settings
    start: Player

    def apply(self, folder: RunFolder, request: Request) -> None:
        if not folder.is_new():
            raise InputError(f"another run has just begun in {folder.root}")
        with folder.creating(config_text(self.settings)) as ledger:
            digest = folder.store_net(self.start.data) if self.start.data else None
            arch = str(self.start.arch or self.start.evaluation)
            start = Generation(0, None, "start", arch, digest, time.time(), "promoted")
            start.rating = start.rating_error = 0.0
            ledger.save(start)
            store_settings(ledger, self.settings)
            store_settings(ledger, self.settings, "first_settings")
            ledger.set_fact("first_config", request.config)
            ledger.set_fact("champion", 0)
            ledger.set_fact("round", 1)
            ledger.set_fact("weights", {"generation": 0})


@dataclass(frozen=True)
class Resumption:
    changes: dict[str, Any]

    def apply(self, folder: RunFolder, request: Request) -> None:
        folder.make_missing_tokens()
        if self.changes:
            Steering(folder).set(self.changes)


def check_config_is_unedited(folder: RunFolder, ledger: Ledger) -> Settings:
    """Returns the settings that the run began with."""
    first = stored_settings(ledger, "first_settings")
    # Not over a preset, which a later release may have taught settings that the file lacks.
    if key := _first_difference(first, config_settings(read_config(folder.config))):
        raise InputError(
            f"{key} was edited in {folder.config}: undo that, and use `fishladder set`"
        )
    return first


def _first_difference(one: Settings, other: Settings) -> str | None:
    ours, theirs = (flatten(settings.model_dump(mode="json")) for settings in (one, other))
    return next((key for key in ours if ours[key] != theirs[key]), None)
