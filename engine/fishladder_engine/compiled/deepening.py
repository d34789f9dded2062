"""Iterative deepening, and how long to go on with it."""

from fishladder_engine.compiled.movegen import legal_moves
from fishladder_engine.compiled.node import evaluate, refresh_root
from fishladder_engine.compiled.search import negamax
from fishladder_engine.compiled.state import INFINITE, MATE_BOUND, MAX_PLY, Search
from fishladder_engine.compiled.table import AGES
from fishladder_engine.limits import MATE
from fishladder_engine.toolkit.bits import now_ns
from fishladder_engine.toolkit.jit import entry, inline

MAX_DEPTH = MAX_PLY - 8
ASPIRATION_DEPTH = 3
LEAST_RETRY_DEPTH, MOST_RETRY_CUT = 4, 3
ROOT_IMPROVEMENT = 100
MOVES_EXPECTED = 22
HARD_TIME_FACTOR = 4


@entry
def start_clock(search: Search) -> None:
    """Turn the budget into a time after which no iteration starts, and a deadline."""
    budget, hard = search.budget, 0
    search.soft_time = 0
    if budget.clock:
        left = max(budget.clock - budget.overhead, 1)
        moves = min(budget.moves_to_go, MOVES_EXPECTED) if budget.moves_to_go else MOVES_EXPECTED
        search.soft_time = max((left // moves + budget.increment) * 2 // 3, 1)
        hard = max(min(HARD_TIME_FACTOR * search.soft_time, left * 2 // 3), 1)
    if budget.movetime:
        fixed = max(budget.movetime - budget.overhead, 1)
        hard = min(hard, fixed) if hard else fixed
    search.started = now_ns() if hard else 0
    search.deadline = search.started + hard if hard else 0


@entry
def prepare(search: Search) -> int:
    """Get ready to search the root position. Returns the number of legal moves."""
    root = search.stack[0]
    start_clock(search)
    search.nodes = search.next_poll = search.aborted = search.depth = search.deepest = 0
    search.age = search.age + 1 & AGES - 1
    root.pv_length = root.killer = search.stack[1].cutoffs = 0
    refresh_root(search)
    count = legal_moves(root.position, search.root_moves)
    # These stand if the search is stopped before it has finished one move.
    search.best_move = search.root_moves.moves[0] if count else 0
    search.score = evaluate(search, 0) if count else -MATE if root.position.checkers else 0
    # In place of earlier evaluations: the root counts as improving, a reply if the move was bad.
    search.stack[-2].evaluation = search.score - ROOT_IMPROVEMENT
    search.stack[-1].evaluation = -search.score
    return count


@inline
def _is_time_to_move(search: Search, iteration_nodes: int) -> bool:
    """The more of the effort went into the best move, the less the others deserve."""
    if not search.soft_time:
        return False
    share = min(100 * search.best_move_nodes // max(iteration_nodes, 1), 100)
    scale = 200 - 3 * share // 2 if search.root_moves.count > 1 else 0
    return now_ns() - search.started > search.soft_time * scale // 100


@entry
def deepen(search: Search, first_depth: int, last_depth: int) -> bool:
    """Search these depths in turn. Returns whether the budget allows another."""
    for depth in range(first_depth, last_depth + 1):
        search.root_depth = depth
        window = search.margins.aspiration_window + 1 if depth >= ASPIRATION_DEPTH else 2 * INFINITE
        alpha, beta = max(search.score - window, -INFINITE), min(search.score + window, INFINITE)
        cut = 0  # A move that has failed high is confirmed by a shallower search.
        while True:
            nodes_before = search.nodes
            score = negamax(search, 0, depth - cut, alpha, beta, False)
            if search.aborted:
                return False
            window *= 2
            if score <= alpha:
                alpha, beta, cut = max(score - window, -INFINITE), (alpha + beta) // 2 + 1, 0
            elif score >= beta:
                beta = min(score + window, INFINITE)
                cut += score < MATE_BOUND and cut < min(depth - LEAST_RETRY_DEPTH, MOST_RETRY_CUT)
            else:
                break
        search.depth = depth
        if depth >= MAX_DEPTH or depth == search.budget.depth:
            return False
        if 0 < search.budget.soft_nodes <= search.nodes:
            return False
        if _is_time_to_move(search, search.nodes - nodes_before):
            return False
    return True
