"""Playing a match that the ledger holds, from wherever it stands."""

import time
from collections.abc import Generator
from contextlib import closing

from fishladder_engine.limits import Limits
from fishladder_engine.player import OutsideEngine, Player
from fishladder_gating.equal_time import equal_time_nodes
from fishladder_gating.match import Match as Score
from fishladder_gating.match import play_match
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_services.loop.run import Run
from fishladder_services.players import resolve_player
from fishladder_storage.records import Match
from fishladder_workers.pairs import PairPlayer, pair_seconds, play_pairs
from fishladder_workers.records import Contest, Pair

_SAVE_SECONDS = 1.0
_BATCH_SECONDS = 4.0  # A generous guess: short pairs travel in batches.


def play_stored_match(run: Run, match: Match, score: Score) -> Generator[list[tuple[Pair, Score]]]:
    """Yield the pairs since the last yield, each second and at the end, for the caller to save."""
    first = run.player(match.generation)
    second = resolve_player(match.anchor) if match.anchor else run.player(match.opponent or 0)
    contest = Contest(first, second, (_limits(match, first), _limits(match, second)))
    run.pool.expect(play_pairs, lambda *_: max(pair_seconds(contest), _BATCH_SECONDS))
    purpose = Purpose.GATE if match.kind == "gate" else Purpose.RATING
    label = f"{match.generation}-{match.anchor or match.opponent}"
    openings = opening_stream(run.settings().seed, purpose, label, chess960=match.chess960)
    unsaved, saved_at = [], time.monotonic()
    with closing(play_match(score, openings, PairPlayer(contest, run.pool))) as pairs:
        for pair, score in pairs:
            unsaved.append((pair, score))
            if score.is_over or time.monotonic() - saved_at >= _SAVE_SECONDS:
                match.ptnml = list(score.ptnml)
                yield unsaved
                unsaved, saved_at = [], time.monotonic()


def _limits(match: Match, player: Player | OutsideEngine) -> Limits:
    if match.increment is not None:
        return Limits(clock=match.seconds, increment=match.increment)
    if match.nodes and isinstance(player, Player):
        return Limits(nodes=equal_time_nodes(player, match.nodes))
    return Limits(movetime=match.seconds)
