"""Staged move picking: the table's move, sound captures, quiet moves, then losing captures.

A rank is `score << 9 | slot`, so one vector maximum finds both the best move and its place.
"""

from fishladder_engine.compiled.attacks import (
    KING_ATTACKS,
    KNIGHT_ATTACKS,
    PAWN_ATTACKS,
    bishop_attacks,
    east,
    forward,
    rook_attacks,
    west,
)
from fishladder_engine.compiled.exchange import PIECE_VALUES, wins_at_least
from fishladder_engine.compiled.history import noisy_history, quiet_history
from fishladder_engine.compiled.movegen import SLOT_MASK, generate, would_generate
from fishladder_engine.compiled.node import preview
from fishladder_engine.compiled.position import (
    BISHOP,
    KNIGHT,
    NO_MOVE,
    PAWN,
    PROMOTION,
    QUEEN,
    ROOK,
    captured_kind,
    flag_of,
    king_square,
    mover,
    occupancy,
    origin_of,
    piece_on,
    target_of,
)
from fishladder_engine.compiled.state import Frame, Search
from fishladder_engine.toolkit.bits import squares
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_engine.toolkit.vectors import WORDS, clamp, ints, largest, load, store

TABLE_MOVE, FIND_NOISY, GOOD_NOISY, REST = range(4)
SLOT_BITS = 9
NOISY_SCORE, KILLER_SCORE = 1 << 19, 1 << 17
VICTIM_WEIGHT = 16
MAX_PREVIEW_WEIGHT = 500  # Keeps quiet moves below sound captures, and above losing ones.
PICKED, TOP_RANK = -(2**31), 2**31 - 1


@inline
def start_picking(frame: Frame, table_move: int, previews: bool) -> None:
    frame.stage, frame.table_move, frame.previews = TABLE_MOVE, table_move, previews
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
def survey(frame: Frame) -> None:
    """Where each kind of our pieces would check, or could be taken by a lesser piece or at all."""
    position = frame.position
    enemy, occupied = mover(position) ^ 1, occupancy(position)
    king, theirs = king_square(position, enemy), position.sides[enemy]
    checks, unsafe = frame.check_squares, frame.unsafe_squares
    checks[PAWN], checks[KNIGHT] = PAWN_ATTACKS[enemy, king], KNIGHT_ATTACKS[king]
    checks[BISHOP], checks[ROOK] = bishop_attacks(king, occupied), rook_attacks(king, occupied)
    checks[QUEEN] = checks[BISHOP] | checks[ROOK]

    ahead = forward(position.kinds[PAWN] & theirs, enemy)
    attacked = unsafe[KNIGHT] = unsafe[BISHOP] = west(ahead) | east(ahead)
    for square in squares(position.kinds[KNIGHT] & theirs):
        attacked |= KNIGHT_ATTACKS[square]
    for square in squares(position.kinds[BISHOP] & theirs):
        attacked |= bishop_attacks(square, occupied)
    unsafe[ROOK] = attacked
    for square in squares(position.kinds[ROOK] & theirs):
        attacked |= rook_attacks(square, occupied)
    unsafe[QUEEN] = attacked
    for square in squares(position.kinds[QUEEN] & theirs):
        attacked |= bishop_attacks(square, occupied) | rook_attacks(square, occupied)
    frame.attacked = attacked | KING_ATTACKS[king]


@inline
def gives_check(frame: Frame, move: int) -> bool:
    """Whether a quiet move checks directly."""
    kind = piece_on(frame.position, origin_of(move)) >> 1
    return bool(frame.check_squares[kind] >> target_of(move) & 1)


@jit
def _preview_quiets(search: Search, frame: Frame, ply: int) -> None:
    weight = min(search.margins.preview_order, MAX_PREVIEW_WEIGHT) << SLOT_BITS
    for slot in range(frame.noisy_count, frame.found.count):
        gain = preview(search, ply, frame.found.moves[slot & SLOT_MASK])
        frame.gains[slot & SLOT_MASK] = gain
        frame.ranks[slot & SLOT_MASK] += gain * weight


@inline
def _find_quiet(search: Search, frame: Frame, ply: int) -> None:
    position, before = frame.position, search.stack[ply - 1].arrival
    generate(position, frame.found, False)
    check_bonus, threat_bonus = search.margins.check_bonus, search.margins.threat_bonus
    for slot in range(frame.noisy_count, frame.found.count):
        move = frame.found.moves[slot & SLOT_MASK]
        score = quiet_history(search, frame, move, before)
        unsafe = frame.unsafe_squares[piece_on(position, origin_of(move)) >> 1]
        score += threat_bonus * ((unsafe >> origin_of(move) & 1) - (unsafe >> target_of(move) & 1))
        score += check_bonus * gives_check(frame, move)
        score += KILLER_SCORE if move == frame.killer else 0
        frame.ranks[slot & SLOT_MASK] = score << SLOT_BITS | slot
    store(frame.ranks, frame.found.count, ints(PICKED))
    if frame.previews:
        _preview_quiets(search, frame, ply)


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
        frame.gain = frame.gains[slot]
        promise = (rank >> SLOT_BITS) - NOISY_SCORE if losers else 0
        allowed_loss = promise * search.margins.see_order >> 10
        if frame.stage == REST or wins_at_least(frame.position, move, -allowed_loss):
            return int(move)
        frame.ranks[slot] = rank - (2 * NOISY_SCORE << SLOT_BITS)
