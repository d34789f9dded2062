"""Obeying the operator's queued orders, between the loop's steps."""

import time

from fishladder_services.loop.run import Run
from fishladder_services.settings.resolve import changed_settings
from fishladder_services.settings.stored import store_settings, stored_settings
from fishladder_services.status import describe
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Command, Generation


def obey_settings_and_rollbacks(run: Run) -> None:
    ledger = run.ledger
    queued = "WHERE applied_round IS NULL AND action IN ('set', 'rollback') ORDER BY id"
    for command in ledger.all(Command, queued):
        with ledger.transaction():
            if command.action == "set":
                store_settings(ledger, changed_settings(stored_settings(ledger), command.arguments))
            else:
                _roll_back(ledger, command.arguments["generation"])
            _mark_obeyed(ledger, command)
            run.monitor.event(f"Done: {describe(command)}")


def admit_submitted_net(run: Run) -> bool:
    """Make the oldest submitted net the pending generation. False if there is none."""
    ledger = run.ledger
    command = ledger.first(Command, "WHERE applied_round IS NULL AND action = 'submit' ORDER BY id")
    if not command:
        return False
    net = command.arguments
    with ledger.transaction():
        candidate = new_candidate(ledger, net["arch"], net["sha256"])
        candidate.origin, candidate.note = "submitted", net["note"]
        ledger.save(candidate)
        _mark_obeyed(ledger, command)
        run.monitor.event(f"Generation {candidate.number} is a submitted {candidate.arch} net")
    return True


def new_candidate(ledger: Ledger, arch: str, digest: str | None) -> Generation:
    return Generation(
        number=ledger.next_key(Generation),
        parent=ledger.fact("champion"),
        origin="trained",
        arch=arch,
        sha256=digest,
        created=time.time(),
        positions=ledger.fact("trained_positions", 0),
        cpu_seconds=ledger.fact("cpu_seconds", 0.0),
    )


def _roll_back(ledger: Ledger, generation: int) -> None:
    """The trainer goes on from that net too. The data stays."""
    ledger.set_fact("champion", generation)
    ledger.set_fact("weights", {"generation": generation})
    ledger.query("UPDATE units SET player = ? WHERE digest IS NULL", generation)
    ledger.query("UPDATE matches SET finished = 1 WHERE NOT finished AND kind = 'gate'")
    ledger.query(
        "UPDATE generations SET verdict = 'inconclusive', note = ? WHERE verdict = 'pending'",
        f"Its gate was ended by a rollback to generation {generation}.",
    )


def _mark_obeyed(ledger: Ledger, command: Command) -> None:
    command.applied_round = ledger.fact("round")
    ledger.save(command)
