"""The evaluations that an incrementally updated net is measured against."""

from fishladder_engine.compiled.classic import classic_score
from fishladder_engine.compiled.material import material_score
from fishladder_engine.compiled.nnue import net_output, recompute
from fishladder_engine.compiled.state import (
    CLASSIC_EVALUATION,
    MATERIAL_EVALUATION,
    MAX_EVALUATION,
    Frame,
    Search,
)
from fishladder_engine.toolkit.jit import jit


@jit
def baseline_score(search: Search, frame: Frame) -> int:
    if search.evaluation == MATERIAL_EVALUATION:
        return material_score(frame.position)
    if search.evaluation == CLASSIC_EVALUATION:
        score = classic_score(search.classic, frame.position)
    else:
        for side in range(2):
            recompute(search.net, frame.position, side, frame.accumulators.sides[side])
        score = net_output(search.net, frame.position, frame.accumulators, 0)
    return max(-MAX_EVALUATION, min(score, MAX_EVALUATION))
