"""Rating each new champion by games of its own, against its ancestors and the anchors."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from fishladder_engine.errors import FishladderError
from fishladder_engine.player import CLASSIC
from fishladder_gating.match import Match as Score
from fishladder_gating.pentanomial import NO_PAIRS
from fishladder_gating.rating_plan import anchors_are_due, plan_rating
from fishladder_gating.ratings import RatingMatch, find_regressions, fit_ratings
from fishladder_services.loop.matches import play_stored_match
from fishladder_services.loop.run import Run
from fishladder_services.status import Anchor
from fishladder_storage.files import is_disk_full
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Generation, Match


def plan_rating_matches(run: Run, champion: Generation) -> None:
    ledger, settings = run.ledger, run.settings()
    rating = settings.rating
    if not rating.pairs:
        return
    common = Match(
        id=0,
        kind="rating",
        generation=champion.number,
        opponent=None,
        anchor=None,
        max_pairs=rating.anchor_pairs,
        nodes=rating.nodes,
        seconds=0.0,
        increment=None,
        chess960=settings.selfplay.chess960,
        signature=run.signature,
    )
    matches = [
        replace(common, opponent=ancestor, max_pairs=pairs)
        for ancestor, pairs in plan_rating(_ancestors(ledger, champion), rating.pairs).items()
    ]
    promotions = ledger.scalar("SELECT count(*) - 1 FROM generations WHERE verdict = 'promoted'")
    timed = replace(common, kind="anchor", nodes=0, seconds=rating.anchor_movetime_ms / 1000)
    for anchor in dict.fromkeys(rating.anchors):
        if anchor == CLASSIC.name:  # Its nodes can be scaled like a net's, which is far cheaper.
            matches.append(replace(common, kind="anchor", anchor=anchor))
        elif anchors_are_due(promotions, rating.anchor_every):
            matches.append(replace(timed, anchor=anchor))
    for match in matches:
        ledger.save(replace(match, id=ledger.next_key(Match)))


def unfinished_rating_matches(ledger: Ledger) -> list[Match]:
    return ledger.all(Match, "WHERE NOT finished AND kind != 'gate' ORDER BY id")


def rate(run: Run, matches: Sequence[Match]) -> None:
    def progress() -> float:
        return sum(sum(match.ptnml) for match in matches) / sum(m.max_pairs for m in matches)

    run.monitor.begin("rating", f"rating generation {matches[0].generation}", progress())
    for match in matches:
        try:
            score = Score(match.max_pairs, ptnml=tuple(match.ptnml))
            with closing(play_stored_match(run, match, score)) as batches:
                for _ in batches:
                    run.ledger.save(match)
                    run.monitor.advance(progress())
        except FishladderError as error:
            if not match.anchor or is_disk_full(error):
                raise
            # Somebody else's engine must not stop the run.
            run.monitor.event(f"The anchor {match.anchor} is skipped: {error}", "warning")
            match.ptnml = list(NO_PAIRS)
            run.ledger.save(match)
    _refit(run, matches)


def _refit(run: Run, newest: Sequence[Match]) -> None:
    """The newest matches count as finished only once the ratings include them."""
    ledger = run.ledger
    played = [
        RatingMatch(match.generation, match.anchor or match.opponent or 0, tuple(match.ptnml))
        for match in ledger.all(Match, "WHERE kind != 'gate' ORDER BY id")
    ]
    ratings = fit_ratings(played)
    number = newest[0].generation
    weaker = [str(found) for found in find_regressions(m for m in played if m.generation == number)]
    with ledger.transaction():
        ledger.save(*(replace(match, finished=True) for match in newest))
        anchors = []
        for player, rating in ratings.items():
            if isinstance(player, str):
                anchors.append(vars(Anchor(player.removeprefix("uci:"), rating.elo, rating.error)))
            else:
                update = "UPDATE generations SET rating = ?, rating_error = ? WHERE number = ?"
                ledger.query(update, rating.elo, rating.error, player)
        ledger.set_fact("anchors", anchors)
        rating = ratings[number]
        run.monitor.event(
            f"Generation {number} is rated {rating.elo:+.0f} ± {rating.error:.0f} Elo"
        )
        for warning in weaker:
            run.monitor.event(f"Warning: {warning}", "warning")
        if weaker:
            ledger.set_fact("regressions", ledger.fact("regressions", {}) | {str(number): weaker})


def _ancestors(ledger: Ledger, generation: Generation) -> list[int]:
    """From generation 0 to the parent."""
    parents = dict(ledger.query("SELECT number, parent FROM generations"))
    line = [generation.number]
    while parents[line[-1]] is not None:
        line.append(parents[line[-1]])
    return line[:0:-1]
