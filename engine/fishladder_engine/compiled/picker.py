"""Staged move picking: the table's move, sound captures, quiet moves, then losing captures.

A rank is `score << 9 | slot`, so one vector maximum finds both the best move and its place.
"""

from fishladder_engine.compiled.exchange import PIECE_VALUES, wins_at_least
from fishladder_engine.compiled.history import noisy_history, quiet_history
from fishladder_engine.compiled.movegen import SLOT_MASK, generate, would_generate
from fishladder_engine.compiled.position import (
    NO_MOVE,
    PROMOTION,
    QUEEN,
    captured_kind,
    flag_of,
)
from fishladder_engine.compiled.state import Frame, Search
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_engine.toolkit.vectors import WORDS, clamp, ints, largest, load, store

TABLE_MOVE, FIND_NOISY, GOOD_NOISY, REST = range(4)
SLOT_BITS = 9
NOISY_SCORE, KILLER_SCORE = 1 << 19, 1 << 17
VICTIM_WEIGHT = 16
PICKED, TOP_RANK = -(2**31), 2**31 - 1


@inline
def start_picking(frame: Frame, table_move: int) -> None:
    frame.stage, frame.table_move = TABLE_MOVE, table_move
    frame.found.count = 0


@inline
def _best_rank(frame: Frame) -> int:
    best = load(frame.ranks, 0)
    for i in range(WORDS, frame.found.count, WORDS):
        best = clamp(best, load(frame.ranks, i), TOP_RANK)
    return int(largest(best))


@inline
def _find_noisy(search: Search, frame: Frame) -> None:
    position = frame.position
    generate(position, frame.found, True)
    frame.noisy_count = frame.found.count
    for slot in range(frame.noisy_count):
        move = frame.found.moves[slot]
        score = NOISY_SCORE + VICTIM_WEIGHT * PIECE_VALUES[captured_kind(position, move)]
        if flag_of(move) == PROMOTION + QUEEN:
            score += VICTIM_WEIGHT * PIECE_VALUES[QUEEN]
        elif flag_of(move) > PROMOTION:
            score -= 2 * NOISY_SCORE
        frame.ranks[slot] = score + noisy_history(search, position, move) << SLOT_BITS | slot
    store(frame.ranks, frame.noisy_count, ints(PICKED))


@inline
def _find_quiet(search: Search, frame: Frame, ply: int) -> None:
    position, last, before = frame.position, frame.arrival, search.stack[ply - 1].arrival
    generate(position, frame.found, False)
    for slot in range(frame.noisy_count, frame.found.count):
        move = frame.found.moves[slot & SLOT_MASK]
        score = quiet_history(search, position, move, last, before)
        score += KILLER_SCORE if move == frame.killer else 0
        frame.ranks[slot & SLOT_MASK] = score << SLOT_BITS | slot
    store(frame.ranks, frame.found.count, ints(PICKED))


@jit
def next_move(search: Search, ply: int, quiets: bool, losers: bool) -> int:
    """The next move, which may yet be illegal, or NO_MOVE. Quiets, once refused, stay so."""
    frame = search.stack[ply]
    if frame.stage == TABLE_MOVE:
        frame.stage = FIND_NOISY
        if frame.table_move and would_generate(frame.position, frame.table_move):
            return int(frame.table_move)
    if frame.stage == FIND_NOISY:
        frame.stage = GOOD_NOISY
        _find_noisy(search, frame)
    if not quiets and frame.found.count > frame.noisy_count:
        frame.found.count = frame.noisy_count
        store(frame.ranks, frame.noisy_count, ints(PICKED))
    while True:
        rank = _best_rank(frame) if frame.found.count else PICKED
        if frame.stage == GOOD_NOISY and rank < 0:
            if not losers:
                return NO_MOVE
            frame.stage = REST
            if quiets:
                _find_quiet(search, frame, ply)
            continue
        if rank == PICKED:
            return NO_MOVE
        slot = rank & SLOT_MASK
        move = frame.found.moves[slot]
        frame.ranks[slot] = PICKED
        if move == frame.table_move:
            continue
        if frame.stage == REST or wins_at_least(frame.position, move, 0):
            return int(move)
        frame.ranks[slot] = rank - (2 * NOISY_SCORE << SLOT_BITS)
