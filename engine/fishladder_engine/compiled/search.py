"""Principal variation search."""

import numpy as np

from fishladder_engine.compiled.exchange import hoped_gain, wins_at_least
from fishladder_engine.compiled.history import (
    learn_correction,
    noisy_history,
    quiet_history,
    reward_cutoff,
    reward_gain,
    reward_refutation,
)
from fishladder_engine.compiled.movegen import MoveList, is_legal
from fishladder_engine.compiled.node import corrected_evaluation, is_draw, must_abort, step
from fishladder_engine.compiled.picker import gives_check, next_move, start_picking, survey
from fishladder_engine.compiled.position import (
    KING,
    NO_MOVE,
    PAWN,
    flag_of,
    is_noisy,
    likely_key_after,
    mover,
)
from fishladder_engine.compiled.quiescence import quiesce
from fishladder_engine.compiled.state import INFINITE, MATE_BOUND, MAX_PLY, Frame, Search
from fishladder_engine.compiled.table import (
    EXACT,
    LOWER,
    UPPER,
    WAS_PV,
    prefetch_entry,
    probe,
    save,
    settles,
    stored_depth,
    stored_move,
    stored_score,
)
from fishladder_engine.limits import MATE
from fishladder_engine.toolkit.jit import inline, jit

PLY = 1024  # Reductions are counted in fractions of a ply.
LOGARITHMS = np.rint(32 * np.log(np.arange(64).clip(min=1))).astype(np.int64)
TELLING_GAIN = 100  # Centipawns. Beyond it, a preview says no more about a move.
TRUSTED_HALFMOVES = 90  # Nearer to the fifty-move rule, a stored score may ignore a draw.


@inline
def _contains(listed: MoveList, move: int) -> bool:
    matches = 0
    for slot in range(listed.count):
        matches += listed.moves[slot] == move
    return matches > 0


@inline
def _extend_pv(frame: Frame, move: int, child: Frame) -> None:
    frame.pv[0] = move
    for i in range(child.pv_length):
        frame.pv[i + 1] = child.pv[i]
    frame.pv_length = child.pv_length + 1


@inline
def _may_pass(frame: Frame) -> bool:
    """Not twice running, nor with only pawns, where having to move often hurts."""
    position = frame.position
    pawns_and_kings = position.kinds[PAWN] | position.kinds[KING]
    return bool(frame.move != NO_MOVE and position.sides[mover(position)] & ~pawns_and_kings)


@jit
def negamax(search: Search, ply: int, depth: int, alpha: int, beta: int, cut_node: bool) -> int:
    """The score for the side to move. It means nothing once `search.aborted` is set."""
    if depth <= 0 or ply >= MAX_PLY - 1:
        return quiesce(search, ply, alpha, beta)
    frame, child, margins = search.stack[ply], search.stack[ply + 1], search.margins
    position, excluded = frame.position, frame.excluded
    on_pv, in_check = beta - alpha > 1, position.checkers != 0

    # Draws, and mates that could not be shorter than one already found.
    if ply:
        frame.pv_length = 0
        if is_draw(search, ply):
            return 0
        alpha, beta = max(alpha, ply - MATE), min(beta, MATE - ply - 1)
        if alpha >= beta:
            return alpha

    # The static evaluation. It comes first, while the table's entry is on its way from memory.
    if not excluded:
        prefetch_entry(search.table, position.key)
        frame.evaluation = corrected_evaluation(search, ply)
        if in_check:
            frame.evaluation = search.stack[ply - 2].evaluation
        elif ply and frame.was_quiet:
            reward_gain(search, ply)
    static = frame.evaluation
    improving = static > search.stack[ply - 2].evaluation

    # The hash table.
    stored = 0 if excluded else probe(search.table, position.key)
    table_score = stored_score(stored, ply)
    table_move = stored_move(stored) if ply or not search.depth else search.best_move
    is_usable = not on_pv and stored_depth(stored) >= depth
    if is_usable and settles(stored, table_score, beta) and position.halfmove < TRUSTED_HALFMOVES:
        return table_score
    estimate = table_score if settles(stored, table_score, static) else static
    child.killer, search.stack[ply + 2].cutoffs = NO_MOVE, 0
    was_pv = on_pv or stored & WAS_PV != 0

    # Now that the move here has an evaluation, mend a reduction that was too much or too little.
    if frame.reduced_by and frame.was_quiet and not (in_check or excluded):
        gain = -static - search.stack[ply - 1].evaluation
        if frame.reduced_by >= 3 and gain >= 0:
            depth += 1
        elif depth >= 2 and gain < -margins.hindsight:
            depth -= 1

    # Prune the whole node when it is far outside the window, or holds even after a pass.
    if not (on_pv or in_check or excluded) and max(abs(beta), abs(estimate)) < MATE_BOUND:
        lead = estimate - beta
        margin = margins.reverse_futility_base + margins.reverse_futility * (depth - improving)
        margin += abs(frame.correction) * margins.reverse_futility_doubt >> 4
        if depth <= margins.reverse_futility_depth and lead >= margin:
            return beta + lead // 2
        if depth <= margins.razoring_depth and lead < -margins.razoring * depth:
            score = quiesce(search, ply, alpha, beta)
            if score <= alpha:
                return score
        if depth >= 3 and lead >= 0 and _may_pass(frame) and not must_abort(search):
            reduction = (margins.null_move_reduction + margins.null_move_per_depth * depth) // PLY
            reduction += min(lead // (margins.null_move_lead + 1), 3)
            step(search, ply, NO_MOVE)
            score = -negamax(
                search, ply + 1, depth - max(reduction, 1), -beta, -alpha, not cut_node
            )
            if score >= beta:
                return beta if score >= MATE_BOUND else score

        # A capture that wins by far in a shallow search would win in a deep one.
        bar = beta + margins.probcut
        may_reach = not stored or stored_depth(stored) < depth - 3 or table_score >= bar
        if depth >= max(margins.probcut_from_depth, 5) and may_reach and bar < MATE_BOUND:
            start_picking(frame, table_move if is_noisy(position, table_move) else NO_MOVE, False)
            while not must_abort(search):
                move = next_move(search, ply, False, False)
                if not move:
                    break
                if is_legal(position, move) and wins_at_least(position, move, bar - static):
                    step(search, ply, move)
                    score = -quiesce(search, ply + 1, -bar, 1 - bar)
                    if score >= bar:
                        score = -negamax(search, ply + 1, depth - 4, -bar, 1 - bar, not cut_node)
                    if score >= bar and not search.aborted:
                        save(search, position.key, move, score, depth - 3, LOWER, ply)
                        return score

    # With no move to try first, a shallower search is a cheap way to find one.
    if depth >= 4 and not (table_move or excluded) and (on_pv or cut_node):
        depth -= 1

    # Extend the table's move if all the others fall well short of it.
    extension = 0
    is_deep = depth >= max(margins.singular_from_depth, 2) and stored_depth(stored) >= depth - 3
    if is_deep and stored & LOWER and 0 < ply < 2 * search.root_depth and table_move:
        bar = table_score - margins.singular * depth // 16
        if abs(table_score) < MATE_BOUND and bar > -MATE_BOUND:
            frame.excluded = table_move
            score = negamax(search, ply, (depth - 1) // 2, bar - 1, bar, cut_node)
            frame.excluded = NO_MOVE
            if score < bar:
                extension = 1 + (not on_pv and score < bar - margins.double_extension)
            elif bar >= beta:
                return int(bar)
            elif table_score >= beta or cut_node:
                extension = -2

    best, best_move, bound = -INFINITE, NO_MOVE, UPPER
    count, quiets = 0, True
    frame.tried.count = 0
    previews = 0 < margins.preview_from_depth <= depth and not in_check
    start_picking(frame, table_move, previews)
    survey(frame)
    may_prune = ply or depth <= margins.root_pruning_depth
    late = margins.late_move_base + margins.late_move_growth * depth * depth // 16
    late >>= not improving
    node_reduction = 0 if on_pv else margins.reduction_off_pv
    node_reduction += margins.reduction_cut_node if cut_node else 0
    node_reduction += 0 if improving else margins.reduction_not_improving
    node_reduction -= margins.reduction_was_pv if was_pv else 0
    node_reduction -= abs(frame.correction) * margins.reduction_doubt
    if table_move and is_noisy(position, table_move):
        node_reduction += margins.reduction_table_noisy
    while True:
        move = next_move(search, ply, quiets, True)
        if not move:
            break
        if move == excluded:
            continue
        if depth > 1:
            prefetch_entry(search.table, likely_key_after(position, move))
        if not (is_legal(position, move) if ply else _contains(search.root_moves, move)):
            continue
        count += 1
        is_quiet, history = not is_noisy(position, move), 0
        reduction = margins.reduction_growth * LOGARITHMS[min(depth, 63)]
        reduction = reduction * LOGARITHMS[min(count, 63)] // 1024
        if is_quiet:
            history = quiet_history(search, frame, move, search.stack[ply - 1].arrival)
            reduction += margins.reduction_base - history * margins.reduction_history // 1024
            if previews and move != table_move:
                gain = max(-TELLING_GAIN, min(frame.gain, TELLING_GAIN))
                reduction -= gain * margins.reduction_preview
        else:
            history = noisy_history(search, position, move)
            reduction -= history * margins.reduction_noisy_history // 1024

        # Skip late moves that are unlikely to matter, once some move avoids being mated.
        if may_prune and best > -MATE_BOUND:
            if is_quiet and not (margins.check_bonus and gives_check(frame, move)):
                reduced = max(depth - reduction // PLY, 0)
                hope = static + margins.futility_base + margins.futility * reduced
                is_shallow = reduced < margins.futility_depth and not in_check
                if count > late or (is_shallow and hope <= alpha):
                    quiets = False
                    continue
                if previews and is_shallow:
                    hope = static + frame.gain + margins.preview_futility_base
                    if hope + margins.preview_futility * max(reduced - 1, 0) <= alpha:
                        continue
                if depth <= 4 and history < -margins.history_pruning * depth:
                    continue
                allowed_loss = margins.see_quiet * reduced
            else:
                allowed_loss = margins.see_noisy * depth
                hope = static + margins.capture_futility * (depth + 1)
                hope += hoped_gain(position, move)
                is_plain = not (is_quiet or in_check or flag_of(move))
                if is_plain and depth <= margins.capture_futility_depth and hope <= alpha:
                    continue
            if not wins_at_least(position, move, -allowed_loss):
                continue

        # Search it: shallow and narrow first, and in full only if it surprises.
        if must_abort(search):
            return 0
        nodes_before = search.nodes
        step(search, ply, move)
        child.was_quiet = is_quiet and not in_check
        new_depth, score = depth - 1 + (extension if move == table_move else 0), 0
        if count > 1 or not on_pv:
            reduced = new_depth
            if depth >= margins.reduction_from_depth and count > 1 + on_pv:
                reduction += node_reduction
                reduction += margins.reduction_cutoffs if child.cutoffs > 2 else 0
                reduction -= margins.reduction_check if child.position.checkers else 0
                reduced = max(1, new_depth - max(reduction // PLY, 0))
            expects_cut = reduced < new_depth or not cut_node
            child.reduced_by = new_depth - reduced
            score = -negamax(search, ply + 1, reduced, -alpha - 1, -alpha, expects_cut)
            child.reduced_by = 0
            if score > alpha and reduced < new_depth:
                lead = score - best  # By how much it surprises decides how deep the check is.
                new_depth += (lead > margins.deeper + 2 * new_depth) - (lead < new_depth)
                if reduced < new_depth:
                    score = -negamax(search, ply + 1, new_depth, -alpha - 1, -alpha, not cut_node)
        if on_pv and (count == 1 or score > alpha):
            score = -negamax(search, ply + 1, new_depth, -beta, -alpha, False)
        if search.aborted:
            return 0

        frame.tried.moves[frame.tried.count] = move
        frame.tried.count += 1
        best = max(best, score)
        if score > alpha:
            alpha, best_move, bound = score, move, EXACT
            if on_pv:
                _extend_pv(frame, move, child)
            if not ply:
                search.best_move, search.score = move, score
                search.best_move_nodes = search.nodes - nodes_before
            if score >= beta:
                bound, frame.cutoffs = LOWER, frame.cutoffs + 1
                reward_cutoff(search, ply, move, depth)
                break

    if search.aborted:
        return 0
    if excluded:
        return best if count else alpha
    if not count:
        return ply - MATE if in_check else 0
    if ply and -MATE_BOUND < beta <= best < MATE_BOUND:  # A shallow cutoff is believed in part.
        best = (best * depth + beta) // (depth + 1)
    if not best_move and frame.was_quiet and (cut_node or on_pv):
        reward_refutation(search, ply, depth)
    is_quiet = not (in_check or (best_move and is_noisy(position, best_move)))
    if is_quiet and settles(bound, best, static) and abs(best) < MATE_BOUND:
        learn_correction(search, ply, best - static, depth)
    save(search, position.key, best_move, best, depth, bound | WAS_PV * was_pv, ply)
    return best
