"""Quiescence: play out the captures, so that only quiet positions are taken at face value."""

from fishladder_engine.compiled.exchange import hoped_gain
from fishladder_engine.compiled.history import reward_gain
from fishladder_engine.compiled.movegen import is_legal
from fishladder_engine.compiled.node import corrected_evaluation, is_draw, must_abort, step
from fishladder_engine.compiled.picker import next_move, start_picking, survey
from fishladder_engine.compiled.position import NO_MOVE, flag_of, is_noisy, target_of
from fishladder_engine.compiled.state import MATE_BOUND, MAX_PLY, Search
from fishladder_engine.compiled.table import (
    LOWER,
    UPPER,
    probe,
    save,
    settles,
    stored_move,
    stored_score,
)
from fishladder_engine.limits import MATE
from fishladder_engine.toolkit.jit import jit


@jit
def quiesce(search: Search, ply: int, alpha: int, beta: int) -> int:
    frame = search.stack[ply]
    position, in_check = frame.position, frame.position.checkers != 0
    frame.pv_length = 0
    search.deepest = max(search.deepest, ply)
    if is_draw(search, ply):
        return 0
    stored = probe(search.near_table, position.key)
    table_score = stored_score(stored, ply)
    if beta - alpha == 1 and settles(stored, table_score, beta):
        return table_score

    standing = frame.evaluation = corrected_evaluation(search, ply)
    if frame.was_quiet and not in_check:
        reward_gain(search, ply)
    if ply >= MAX_PLY - 1:
        return standing
    # Standing pat assumes that a harmless quiet move exists. In check there may be none.
    best = ply - MATE if in_check else standing
    if not in_check and settles(stored, table_score, best) and abs(table_score) < MATE_BOUND:
        best = table_score
    if best >= beta:  # A static score is believed only in part.
        doubt = (best - beta) * min(search.margins.soft_cutoff, 16) // 16
        return int(best - doubt if beta > -MATE_BOUND else best)
    alpha = max(alpha, best)

    if in_check:
        survey(frame)
    best_move, table_move, count = NO_MOVE, stored_move(stored), 0
    start_picking(
        frame, table_move if in_check or is_noisy(position, table_move) else NO_MOVE, False
    )
    while True:
        move = next_move(search, ply, best <= -MATE_BOUND, best <= -MATE_BOUND)
        if not move:
            break
        hope = standing + hoped_gain(position, move)
        hope += search.margins.quiescence_futility
        if not in_check and not flag_of(move) and hope <= alpha:
            best = max(best, hope)
            continue
        is_urgent = in_check or target_of(move) == target_of(frame.move)
        if (count >= search.margins.quiescence_moves and not is_urgent) or not is_legal(
            position, move
        ):
            continue
        count += 1
        if must_abort(search):
            return 0
        step(search, ply, move)
        score = -quiesce(search, ply + 1, -beta, -alpha)
        best = max(best, score)
        if score > alpha:
            alpha, best_move = score, move
            if score >= beta:
                break
    if search.aborted:
        return 0
    save(search, position.key, best_move, best, 0, LOWER if best >= beta else UPPER, ply)
    return int(best)
