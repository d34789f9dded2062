"""Whole games, from the random opening to the result."""

from typing import Annotated

import numpy as np

from fishladder_engine.compiled.deepening import MAX_DEPTH, deepen, prepare
from fishladder_engine.compiled.movegen import MoveList, legal_moves
from fishladder_engine.compiled.node import is_repetition
from fishladder_engine.compiled.position import (
    Position,
    is_dead,
    make_move,
    mover,
)
from fishladder_engine.compiled.quiescence import quiesce
from fishladder_engine.compiled.row import Row, record_row
from fishladder_engine.compiled.state import INFINITE, Budget, Search
from fishladder_engine.limits import FIFTY_MOVES, Adjudication, Ending
from fishladder_engine.toolkit.bits import (
    now_ns,
    popcount,
    shift_right,
    wrapping_add,
    wrapping_mul,
)
from fishladder_engine.toolkit.jit import entry, inline
from fishladder_engine.toolkit.records import Array

MAX_GAME_PLIES = 1200
GOLDEN_RATIO, MIXER = -0x61C8864680B583EB, -0x2917014799A6026D


class Judge:
    rules: Adjudication
    win_streak: int  # Negative for Black.
    draw_streak: int


class Table:
    """A game in progress."""

    position: Position
    first_ply: int
    plies: int
    result: int  # For White: 1, 0 or -1.
    nodes: int
    judge: Judge
    budgets: Annotated[Array, Budget, 2]
    found: MoveList
    keys: Annotated[Array, np.int64, FIFTY_MOVES + MAX_GAME_PLIES + 1]
    rows: Annotated[Array, Row, MAX_GAME_PLIES]


@entry
def adjudicate(judge: Judge, ply: int, white_score: int) -> int:
    """Take one more score, and return an `Ending`. A win goes to the side that it favours."""
    rules = judge.rules
    if abs(white_score) < rules.win_score:
        judge.win_streak = 0
    elif white_score > 0:
        judge.win_streak = max(judge.win_streak, 0) + 1
    else:
        judge.win_streak = min(judge.win_streak, 0) - 1
    is_level = abs(white_score) <= rules.draw_score and ply >= rules.draw_after_ply
    judge.draw_streak = judge.draw_streak + 1 if is_level else 0
    if 0 < rules.win_plies <= abs(judge.win_streak):
        return Ending.ADJUDICATED_WIN.value
    if 0 < rules.draw_plies <= judge.draw_streak:
        return Ending.ADJUDICATED_DRAW.value
    return Ending.NONE.value


@inline
def _scramble(state: int) -> int:
    for _ in range(2):
        state = wrapping_mul(state ^ shift_right(state, 32), MIXER)
    return shift_right(state, 33)


@entry
def play_randomly(table: Table, seed: int, plies: int) -> bool:
    """Make random moves, noting them in the rows. Returns whether the game can still go on."""
    for ply in range(plies):
        count = legal_moves(table.position, table.found)
        if not count:
            return False
        seed = wrapping_add(seed, GOLDEN_RATIO)
        move = table.found.moves[_scramble(seed) % count]
        table.rows[ply].move = move
        make_move(table.position, move)
    table.first_ply += plies
    return legal_moves(table.position, table.found) > 0 and not is_dead(table.position)


@inline
def _ending_by_rule(search: Search, legal_count: int) -> int:
    position = search.stack[0].position
    if not legal_count:
        return Ending.CHECKMATE.value if position.checkers else Ending.STALEMATE.value
    if is_dead(position):
        return Ending.INSUFFICIENT_MATERIAL.value
    if position.halfmove >= FIFTY_MOVES:
        return Ending.FIFTY_MOVES.value
    return Ending.REPETITION.value if is_repetition(search, 0) else Ending.NONE.value


@entry
def glance(table: Table, search: Search) -> int:
    """White's score once the captures have been played out."""
    search.stack[0].position = table.position
    search.keys[:] = 0
    search.budget = table.budgets[0]
    prepare(search)
    score = quiesce(search, 0, -INFINITE, INFINITE)
    if search.aborted:  # Too wild to judge, and so too wild to start from.
        return INFINITE
    return -score if table.position.turn else score


@entry
def play_out(table: Table, white: Search, black: Search) -> int:
    """Play to the end, and return the `Ending`."""
    position = table.position
    table.plies = table.result = table.nodes = 0
    table.judge.win_streak = table.judge.draw_streak = 0
    for ply in range(MAX_GAME_PLIES):
        side = mover(position)
        search, budget, sign = black if side else white, table.budgets[side], 1 - 2 * side
        table.keys[FIFTY_MOVES + ply] = position.key
        for back in range(min(position.halfmove, FIFTY_MOVES) + 1):
            search.keys[FIFTY_MOVES - back] = table.keys[FIFTY_MOVES + ply - back]
        search.stack[0].position = position
        search.budget = budget
        ending = _ending_by_rule(search, prepare(search))
        if ending:
            table.result = -sign if ending == Ending.CHECKMATE.value else 0
            return ending

        deepen(search, budget.first_depth, MAX_DEPTH)
        table.nodes += search.nodes
        if budget.clock:
            budget.clock -= now_ns() - search.started
            if budget.clock <= 0:
                table.result = -sign if popcount(position.sides[side ^ 1]) > 1 else 0
                return Ending.TIME_FORFEIT.value
            budget.clock += budget.increment

        record_row(table.rows[ply], position, table.first_ply + ply, search.best_move, search.score)
        table.plies += 1
        make_move(position, search.best_move)
        ending = adjudicate(table.judge, table.first_ply + ply, sign * search.score)
        if ending:
            is_won = ending == Ending.ADJUDICATED_WIN.value
            table.result = np.sign(table.judge.win_streak) if is_won else 0
            return ending
    return Ending.TOO_LONG.value
