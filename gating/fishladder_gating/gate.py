"""The gate: the match that decides whether a candidate replaces the champion.

The caller's part, with the candidate as the first player:

    gate = open_gate(bounds, max_pairs, stored_ptnml)
    openings = opening_stream(run_seed, Purpose.GATE, str(generation), book)
    for pair, gate in play_match(gate, openings, play):
        ...  # Store gate.ptnml, as often as a crash may cost.
    verdict = verdict_of(gate)

Store the bounds, the cap and the limits before the first pair, and resume with those.
"""

from enum import StrEnum

from fishladder_engine.errors import InputError
from fishladder_gating.match import Match
from fishladder_gating.pentanomial import NO_PAIRS, Ptnml
from fishladder_gating.sprt import Bounds


class Verdict(StrEnum):
    PENDING = "pending"
    PROMOTED = "promoted"
    REJECTED = "rejected"
    INCONCLUSIVE = "inconclusive"


def open_gate(bounds: Bounds, max_pairs: int, ptnml: Ptnml = NO_PAIRS) -> Match:
    if bounds.low < 0:
        raise InputError(
            f"a gate's lower bound is {bounds.low:g}: below 0 it would promote weaker nets"
        )
    return Match(max_pairs, bounds, ptnml)


def verdict_of(gate: Match) -> Verdict:
    if gate.result:
        return Verdict.PROMOTED if gate.result == "H1" else Verdict.REJECTED
    return Verdict.INCONCLUSIVE if gate.is_over else Verdict.PENDING
