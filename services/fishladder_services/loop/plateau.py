"""Noticing that a run has stopped gaining, and adapting its schedule."""

import json

from fishladder_services.loop.run import Run
from fishladder_services.settings.plateau import plateau_changes, with_stage
from fishladder_services.settings.stored import store_settings, stored_settings
from fishladder_storage.records import Generation

_FAILURES_SINCE = """
    SELECT count(*) FROM generations WHERE origin = 'trained'
    AND number > max(?, (SELECT max(number) FROM generations WHERE verdict = 'promoted'))
"""


def adapt_if_stalled(run: Run, newest: Generation) -> None:
    """Call it in the transaction that records a verdict, so that a resumed run adapts alike."""
    ledger, patience = run.ledger, run.settings().gate.patience
    failures = ledger.scalar(_FAILURES_SINCE, ledger.fact("last_plateau", 0))
    if not 0 < patience <= failures:
        return
    settings, positions = stored_settings(ledger), ledger.fact("planned_positions", 0)
    changes = plateau_changes(settings, positions)
    if changes:
        store_settings(ledger, with_stage(settings, positions, changes))
    ledger.set_fact("last_plateau", newest.number)
    listed = ", ".join(f"{key} = {json.dumps(value)}" for key, value in changes.items())
    remedy = f"the schedule now has {listed}" if changes else "it has no setting left to adapt"
    newest.note = (
        f"The run has stopped gaining: {failures} candidates in a row failed, and {remedy}."
    )
    ledger.save(newest)
    run.monitor.event(newest.note, "warning")
