"""A run's settings as its ledger holds them: those it began with, plus every `set` since."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from fishladder_engine.errors import InputError
from fishladder_services.players import resolve_player
from fishladder_services.settings.model import Settings
from fishladder_services.settings.resolve import changed_settings, checked_values
from fishladder_services.settings.schedule import settings_at
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Command


def stored_settings(ledger: Ledger, fact: str = "settings") -> Settings:
    try:
        return Settings.model_validate(ledger.fact(fact))
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"the run's setting {key} is from a newer fishladder: upgrade") from error


def store_settings(ledger: Ledger, settings: Settings, fact: str = "settings") -> None:
    ledger.set_fact(fact, settings.model_dump(mode="json"))


def present_settings(ledger: Ledger) -> Settings:
    """At the run's present place in its schedule."""
    return settings_at(stored_settings(ledger), ledger.fact("planned_positions", 0))


def ordered_settings(ledger: Ledger) -> Settings:
    """What the settings will be once every queued `set` is obeyed."""
    with ledger.transaction("DEFERRED"):
        settings = stored_settings(ledger)
        queued = ledger.all(Command, "WHERE applied_round IS NULL AND action = 'set' ORDER BY id")
    for command in queued:
        settings = changed_settings(settings, command.arguments)
    return settings


def check_changes(ledger: Ledger, changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` as plain values of the right types, or an InputError."""
    if not changes:
        raise InputError("name at least one setting, as KEY=VALUE")
    settings = changed_settings(ordered_settings(ledger), changes)
    if "rating.anchors" in changes:
        check_anchors(settings)
    return checked_values(changes)


def check_anchors(settings: Settings) -> None:
    for anchor in settings.rating.anchors:
        resolve_player(anchor)
