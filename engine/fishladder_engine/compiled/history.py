"""Learning within a game: which moves cause cutoffs, and where the evaluation errs."""

from fishladder_engine.compiled.position import (
    Position,
    captured_kind,
    is_noisy,
    mover,
    origin_of,
    piece_on,
    target_of,
)
from fishladder_engine.compiled.state import CORRECTION_SLOTS, CORRECTIONS, Frame, Search
from fishladder_engine.toolkit.jit import inline, jit

HISTORY_BITS = 14  # Scores stay within 2 ** HISTORY_BITS either way.
MAX_STEP = 4096
MAX_GAIN, TEMPO = 100, 20  # Centipawns. Giving up the move costs any move about TEMPO.


@inline
def arrival_of(position: Position, move: int) -> int:
    return piece_on(position, origin_of(move)) << 6 | target_of(move)


@inline
def _quiet_cell(frame: Frame, move: int) -> tuple[int, int]:
    """A move fares differently if it leaves an attacked square, or goes to one."""
    flees, enters = frame.attacked >> origin_of(move) & 1, frame.attacked >> target_of(move) & 1
    return 4 * mover(frame.position) + 2 * flees + enters, move & 4095


@inline
def quiet_history(search: Search, frame: Frame, move: int, before: int) -> int:
    """`before` is the arrival of the mover's own last move."""
    tables, arrival = search.histories, arrival_of(frame.position, move)
    follows = tables.continuation[frame.arrival & 1023, arrival]
    follows += tables.continuation[before & 1023, arrival]
    return int(tables.quiet[_quiet_cell(frame, move)] + follows)


@inline
def noisy_history(search: Search, position: Position, move: int) -> int:
    return int(search.histories.noisy[arrival_of(position, move), captured_kind(position, move)])


@inline
def _nudged(score: int, bonus: int) -> int:
    return score + bonus - (score * abs(bonus) >> HISTORY_BITS)


@inline
def _bonus(search: Search, for_each_ply: int, depth: int) -> int:
    return min(for_each_ply * depth, search.margins.history_bonus_cap, 1 << HISTORY_BITS)


@inline
def _nudge_quiet(search: Search, ply: int, move: int, bonus: int) -> None:
    position, tables = search.stack[ply].position, search.histories
    cell = _quiet_cell(search.stack[ply], move)
    tables.quiet[cell] = _nudged(tables.quiet[cell], bonus)
    for back in range(2):
        cell = search.stack[ply - back].arrival, arrival_of(position, move)
        tables.continuation[cell] = _nudged(tables.continuation[cell], bonus)


@jit
def reward_cutoff(search: Search, ply: int, best: int, depth: int) -> None:
    """Raise the move that failed high, and lower those tried before it."""
    frame, tables, margins = search.stack[ply], search.histories, search.margins
    position, best_is_quiet = frame.position, not is_noisy(frame.position, best)
    size = _bonus(search, margins.history_bonus, depth)
    if best_is_quiet:
        frame.killer = best
    for slot in range(frame.tried.count):
        move = frame.tried.moves[slot]
        bonus = size if move == best else -size
        if is_noisy(position, move):
            cell = arrival_of(position, move), captured_kind(position, move)
            tables.noisy[cell] = _nudged(tables.noisy[cell], bonus)
        elif best_is_quiet:
            _nudge_quiet(search, ply, move, bonus)


@inline
def reward_gain(search: Search, ply: int) -> None:
    """Credit the quiet move that led here with what it did for the static evaluation."""
    frame, parent, tables = search.stack[ply], search.stack[ply - 1], search.histories
    gain = max(-MAX_GAIN, min(TEMPO - frame.evaluation - parent.evaluation, MAX_GAIN))
    bonus = max(-MAX_STEP, min(gain * search.margins.history_gain, MAX_STEP))
    cell = _quiet_cell(parent, frame.move)
    tables.quiet[cell] = _nudged(tables.quiet[cell], bonus)


@inline
def reward_refutation(search: Search, ply: int, depth: int) -> None:
    """Raise the quiet move that led here, where nothing reached alpha."""
    bonus = _bonus(search, search.margins.history_refuted, depth)
    _nudge_quiet(search, ply - 1, search.stack[ply].move, bonus)


@inline
def _correction_slot(search: Search, ply: int, table: int) -> int:
    frame = search.stack[ply]
    if table == 3:
        key = 797 * search.stack[ply - 1].arrival + frame.arrival
    else:
        key = frame.position.officer_keys[table & 1] if table < 2 else frame.position.pawn_key
    return int(key & CORRECTION_SLOTS - 1)


@inline
def correction(search: Search, ply: int) -> int:
    """How far searches lately overruled the evaluation with these pawns, pieces or last moves."""
    learned, side = 0, mover(search.stack[ply].position)
    for table in range(CORRECTIONS):
        learned += search.histories.correction[table, _correction_slot(search, ply, table), side]
    return learned * search.margins.correction_weight >> HISTORY_BITS


@inline
def learn_correction(search: Search, ply: int, error: int, depth: int) -> None:
    bonus = max(-MAX_STEP, min(2 * error * depth, MAX_STEP))
    for table in range(CORRECTIONS):
        cell = table, _correction_slot(search, ply, table), mover(search.stack[ply].position)
        search.histories.correction[cell] = _nudged(search.histories.correction[cell], bonus)
