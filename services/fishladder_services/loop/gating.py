"""The gate of the pending generation: the only way to become champion."""

from contextlib import closing

from fishladder_gating.gate import open_gate, verdict_of
from fishladder_gating.match import Match as Score
from fishladder_gating.pentanomial import NO_PAIRS
from fishladder_gating.sprt import Bounds
from fishladder_services.games import stored_games
from fishladder_services.loop.matches import play_stored_match
from fishladder_services.loop.plateau import adapt_if_stalled
from fishladder_services.loop.rating import plan_rating_matches
from fishladder_services.loop.run import Run
from fishladder_storage.records import Generation, Match

_PATH_RESOLUTION = 50  # The LLR's path gets a point whenever the test has grown by a 50th.


def gate(run: Run, candidate: Generation) -> None:
    match = _gate_match(run, candidate)
    assert candidate.bounds
    score = open_gate(Bounds(*candidate.bounds), match.max_pairs, tuple(match.ptnml))
    stored_pairs = run.settings().gate.stored_pairs
    run.monitor.begin("gating", _task(candidate, score))
    with closing(play_stored_match(run, match, score)) as batches:
        for batch in batches:
            with run.ledger.transaction():
                for pair, score in batch:
                    _extend_path(match, score)
                    if score.pairs <= stored_pairs:
                        run.ledger.save(*stored_games(candidate.number, score.pairs, pair))
                candidate.ptnml, candidate.llr = match.ptnml, score.llr
                candidate.verdict = verdict_of(score).value
                match.finished = score.is_over
                run.ledger.save(match, candidate)
                if match.finished:
                    _announce(run, candidate, score)
            run.monitor.retitle(_task(candidate, score))


def _gate_match(run: Run, candidate: Generation) -> Match:
    """The gate under way, or a new one whose rules are fixed here, before its first pair."""
    ledger = run.ledger
    begun = ledger.first(Match, "WHERE generation = ? AND kind = 'gate'", candidate.number)
    if begun and begun.signature == run.signature:
        return begun
    settings = run.settings()
    rules = settings.gate
    with ledger.transaction():
        if begun:
            run.monitor.event(f"The engine has changed, so gate {candidate.number} starts afresh")
            ledger.query("DELETE FROM games WHERE generation = ?", candidate.number)
        match = Match(
            id=begun.id if begun else ledger.next_key(Match),
            kind="gate",
            generation=candidate.number,
            opponent=candidate.parent,
            anchor=None,
            max_pairs=rules.max_pairs,
            nodes=0 if rules.clock else rules.nodes,
            seconds=rules.clock,
            increment=rules.increment if rules.clock else None,
            chess960=settings.selfplay.chess960,
            signature=run.signature,
        )
        candidate.bounds, candidate.ptnml, candidate.llr = list(rules.bounds), list(NO_PAIRS), 0.0
        ledger.save(match, candidate)
    return match


def _extend_path(match: Match, score: Score) -> None:
    last = match.llr_path[-1][0] if match.llr_path else 0
    if score.is_over or score.pairs - last >= score.pairs // _PATH_RESOLUTION:
        match.llr_path.append([score.pairs, round(score.llr or 0.0, 4)])


def _announce(run: Run, candidate: Generation, score: Score) -> None:
    assert score.bounds
    run.monitor.event(
        f"Generation {candidate.number} {candidate.verdict}: LLR {score.llr:+.2f} for "
        f"[{score.bounds.low:g}, {score.bounds.high:g}] after {score.pairs} pairs "
        f"against generation {candidate.parent}, Ptnml {candidate.ptnml}"
    )
    if candidate.verdict == "promoted":
        run.ledger.set_fact("champion", candidate.number)
        if candidate.origin == "submitted":
            run.ledger.set_fact("weights", {"generation": candidate.number})
        plan_rating_matches(run, candidate)
    elif candidate.origin == "trained":
        adapt_if_stalled(run, candidate)


def _task(candidate: Generation, score: Score) -> str:
    return (
        f"generation {candidate.number} against {candidate.parent}: "
        f"LLR {score.llr or 0:+.2f} after {score.pairs} pairs"
    )
