"""What every node does: step into it, evaluate it, and see whether it is drawn or out of time."""

from fishladder_engine.compiled.baselines import baseline_score
from fishladder_engine.compiled.history import arrival_of, correction
from fishladder_engine.compiled.movegen import legal_moves
from fishladder_engine.compiled.nnue import advance, keeps_views, net_output, refresh, score_after
from fishladder_engine.compiled.position import is_dead, make_move, make_null_move
from fishladder_engine.compiled.state import MAX_EVALUATION, NET_EVALUATION, Search
from fishladder_engine.compiled.table import prefetch_entry
from fishladder_engine.limits import FIFTY_MOVES
from fishladder_engine.toolkit.bits import atomic_read, now_ns
from fishladder_engine.toolkit.jit import entry, inline, jit

NODES_PER_POLL = 512
MAX_PREVIEW = 500
CLOCK_FADE = 256  # The evaluation would reach zero at this halfmove clock.


@jit
def step(search: Search, ply: int, move: int) -> None:
    """Make a move, or pass with NO_MOVE, into the next frame. This is what counts as a node."""
    frame, child = search.stack[ply], search.stack[ply + 1]
    child.position = frame.position
    child.move, child.was_quiet, child.reduced_by = move, False, 0
    if move:
        child.arrival = arrival_of(frame.position, move)
        make_move(child.position, move)
    else:
        child.arrival = 0
        make_null_move(child.position)
    prefetch_entry(search.near_table, child.position.key)
    search.keys[FIFTY_MOVES + ply + 1] = child.position.key
    search.nodes += 1


@inline
def refresh_root(search: Search) -> None:
    root = search.stack[0]
    if search.evaluation == NET_EVALUATION:
        for side in range(2):
            refresh(search.net, root.position, side, root.accumulators.sides[side])


@jit
def evaluate(search: Search, ply: int) -> int:
    """The raw static score for the side to move. The ply before must have been evaluated."""
    frame, net = search.stack[ply], search.net
    if search.evaluation != NET_EVALUATION:
        return baseline_score(search, frame)
    if ply:
        parent = search.stack[ply - 1]
        old, new = parent.accumulators, frame.accumulators
        score = advance(net, parent.position, frame.move, frame.position, old, new)
    else:
        score = net_output(net, frame.position, frame.accumulators, 0)
    return max(-MAX_EVALUATION, min(score, MAX_EVALUATION))


@inline
def preview(search: Search, ply: int, move: int) -> int:
    """What a quiet move, which may be illegal, would add to the mover's static score."""
    frame, child = search.stack[ply], search.stack[ply + 1]
    if search.evaluation == NET_EVALUATION and keeps_views(search.net, frame.position, move):
        after = score_after(
            search.net, frame.position, move, frame.accumulators, child.accumulators
        )
    else:
        child.position, child.move = frame.position, move
        make_move(child.position, move)
        after = evaluate(search, ply + 1)
    return max(-MAX_PREVIEW, min(-after - frame.raw_evaluation, MAX_PREVIEW))


@inline
def corrected_evaluation(search: Search, ply: int) -> int:
    frame = search.stack[ply]
    fade = CLOCK_FADE - min(frame.position.halfmove, FIFTY_MOVES)
    frame.correction = correction(search, ply)
    frame.raw_evaluation = evaluate(search, ply)
    score = (frame.raw_evaluation * fade >> 8) + frame.correction
    return int(max(-MAX_EVALUATION, min(score, MAX_EVALUATION)))


@entry
def evaluate_line(search: Search, head: int) -> int:
    """One of the net's raw outputs after the moves in the root's `pv`, made as the search does."""
    root = search.stack[0]
    refresh_root(search)
    score = evaluate(search, 0)
    for ply in range(root.pv_length):
        step(search, ply, root.pv[ply])
        score = evaluate(search, ply + 1)
    last = search.stack[root.pv_length]
    return net_output(search.net, last.position, last.accumulators, head) if head else score


@inline
def is_repetition(search: Search, ply: int) -> bool:
    """A third occurrence, or a second one within the search, which either side could repeat."""
    position, seen = search.stack[ply].position, False
    for back in range(4, min(position.halfmove, FIFTY_MOVES) + 1, 2):
        if search.keys[FIFTY_MOVES + ply - back] == position.key:
            if seen or back < ply:
                return True
            seen = True
    return False


@inline
def is_draw(search: Search, ply: int) -> bool:
    frame = search.stack[ply]
    if frame.position.halfmove >= FIFTY_MOVES:
        return not frame.position.checkers or legal_moves(frame.position, frame.found) > 0
    return is_dead(frame.position) or is_repetition(search, ply)


@inline
def must_abort(search: Search) -> bool:
    if search.nodes >= search.next_poll:
        limit = search.budget.nodes
        out_of_time = search.deadline and now_ns() >= search.deadline
        if atomic_read(search.stop) or 0 < limit <= search.nodes or out_of_time:
            search.aborted = True
        else:
            search.next_poll = search.nodes + NODES_PER_POLL
            search.next_poll = min(search.next_poll, limit) if limit else search.next_poll
    return search.aborted != 0
