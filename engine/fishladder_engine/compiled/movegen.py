"""Move generation. Moves answer any check, but `is_legal` has the last word on pins and kings."""

from typing import Annotated

import numpy as np

from fishladder_engine.compiled.attacks import (
    BACK_RANKS,
    BETWEEN,
    KING_ATTACKS,
    KNIGHT_ATTACKS,
    PAWN_ATTACKS,
    RANK_1,
    bishop_attacks,
    east,
    forward,
    rook_attacks,
    west,
)
from fishladder_engine.compiled.position import (
    BISHOP,
    CASTLING,
    EN_PASSANT,
    KING,
    KNIGHT,
    PAWN,
    PROMOTION,
    QUEEN,
    ROOK,
    Position,
    attackers,
    castled_king,
    castled_rook,
    en_passant_is_safe,
    flag_of,
    king_square,
    mover,
    occupancy,
    origin_of,
    piece_on,
    slider_attackers,
    target_of,
)
from fishladder_engine.toolkit.bits import lowest, popcount, squares
from fishladder_engine.toolkit.jit import entry, inline, jit
from fishladder_engine.toolkit.records import Array

MAX_MOVES = 512  # Fifteen queens and a king could not reach it.
SLOT_MASK = MAX_MOVES - 1


class MoveList:
    count: int
    moves: Annotated[Array, np.int16, MAX_MOVES]


@inline
def _add(found: MoveList, count: int, origin: int, targets: int) -> int:
    for target in squares(targets):
        found.moves[count & SLOT_MASK] = origin | target << 6
        count += 1
    return count


@inline
def _add_pawn_moves(found: MoveList, count: int, step: int, targets: int) -> int:
    for target in squares(targets):
        move = target - step | target << 6
        if 1 << target & BACK_RANKS:
            for kind in range(KNIGHT, KING):
                found.moves[count & SLOT_MASK] = move | PROMOTION + kind << 12
                count += 1
        else:
            found.moves[count & SLOT_MASK] = move
            count += 1
    return count


@inline
def _check_answers(position: Position) -> int:
    """Where a piece other than the king may go."""
    if not position.checkers:
        return -1
    if popcount(position.checkers) > 1:
        return 0
    king = king_square(position, mover(position))
    return int(position.checkers | BETWEEN[king, lowest(position.checkers)])


@inline
def _double_pushes(single_pushes: int, side: int) -> int:
    return forward(single_pushes & RANK_1 << 16 + 24 * side, side)


@inline
def _castling_is_clear(position: Position, king: int, rook: int) -> bool:
    king_to, rook_to = castled_king(king, rook), castled_rook(king, rook)
    path = BETWEEN[king, king_to] | BETWEEN[rook, rook_to] | 1 << king_to | 1 << rook_to
    return not (path & (occupancy(position) ^ 1 << king ^ 1 << rook) or position.checkers)


@jit
def generate(position: Position, found: MoveList, noisy: bool) -> None:
    """Append the captures and promotions, or else all the other moves."""
    side, occupied, count = mover(position), occupancy(position), found.count
    ours, theirs = position.sides[side], position.sides[side ^ 1]
    answers, king = _check_answers(position), king_square(position, side)
    pawns, step = position.kinds[PAWN] & ours, 8 - 16 * side
    ahead = forward(pawns, side)
    pushes = ahead & ~occupied
    if noisy:
        count = _add_pawn_moves(found, count, step - 1, west(ahead) & theirs & answers)
        count = _add_pawn_moves(found, count, step + 1, east(ahead) & theirs & answers)
        count = _add_pawn_moves(found, count, step, pushes & BACK_RANKS & answers)
        if position.en_passant:
            for origin in squares(PAWN_ATTACKS[side ^ 1, position.en_passant] & pawns):
                found.moves[count] = origin | position.en_passant << 6 | EN_PASSANT << 12
                count += 1
    else:
        doubles = _double_pushes(pushes, side) & ~occupied
        count = _add_pawn_moves(found, count, step, pushes & ~BACK_RANKS & answers)
        count = _add_pawn_moves(found, count, 2 * step, doubles & answers)
        for rook in squares(position.castling & ours):
            if _castling_is_clear(position, king, rook):
                found.moves[count] = king | rook << 6 | CASTLING << 12
                count += 1

    targets = theirs if noisy else ~occupied
    count = _add(found, count, king, KING_ATTACKS[king] & targets)
    targets &= answers
    for origin in squares(position.kinds[KNIGHT] & ours):
        count = _add(found, count, origin, KNIGHT_ATTACKS[origin] & targets)
    for origin in squares((position.kinds[BISHOP] | position.kinds[QUEEN]) & ours):
        count = _add(found, count, origin, bishop_attacks(origin, occupied) & targets)
    for origin in squares((position.kinds[ROOK] | position.kinds[QUEEN]) & ours):
        count = _add(found, count, origin, rook_attacks(origin, occupied) & targets)
    found.count = count


@jit
def would_generate(position: Position, move: int) -> bool:
    """Whether a move from the hash table, perhaps another position's, belongs to this one."""
    side, occupied = mover(position), occupancy(position)
    origin, target, flag = origin_of(move), target_of(move), flag_of(move)
    ours, kind = position.sides[side], piece_on(position, origin) >> 1
    if not ours >> origin & 1:
        return False
    if flag == CASTLING:
        has_right = kind == KING and (position.castling & ours) >> target & 1 != 0
        return has_right and _castling_is_clear(position, origin, target)
    if kind == PAWN:
        reach = PAWN_ATTACKS[side, origin]
        if flag == EN_PASSANT:
            return bool(0 < target == position.en_passant and reach >> target & 1)
        push = forward(1 << origin, side) & ~occupied
        reach = reach & occupied | push | _double_pushes(push, side) & ~occupied
        reach &= BACK_RANKS if flag else ~BACK_RANKS
    elif flag:
        return False
    elif kind == KING:
        return bool((KING_ATTACKS[origin] & ~ours) >> target & 1)
    elif kind == KNIGHT:
        reach = KNIGHT_ATTACKS[origin]
    else:
        reach = bishop_attacks(origin, occupied) if kind != ROOK else 0
        reach |= rook_attacks(origin, occupied) if kind != BISHOP else 0
    return bool((reach & ~ours & _check_answers(position)) >> target & 1)


@inline
def is_legal(position: Position, move: int) -> bool:
    """Whether a generated move leaves the king safe."""
    side, origin, target = mover(position), origin_of(move), target_of(move)
    king, occupied = king_square(position, side), occupancy(position) ^ 1 << origin
    if origin == king:
        path = 1 << target
        if flag_of(move) == CASTLING:
            occupied ^= 1 << target
            path = BETWEEN[king, castled_king(king, target)] | 1 << castled_king(king, target)
        threats = 0
        for square in squares(path):
            threats |= attackers(position, square, side ^ 1, occupied)
        return threats == 0
    if flag_of(move) == EN_PASSANT:
        return en_passant_is_safe(position, origin, target)
    enemies = position.sides[side ^ 1] & ~(1 << target)
    return slider_attackers(position, king, enemies, occupied | 1 << target) == 0


@entry
def legal_moves(position: Position, found: MoveList) -> int:
    found.count = 0
    generate(position, found, True)
    generate(position, found, False)
    count = 0
    for slot in range(found.count):
        found.moves[count] = found.moves[slot]
        count += is_legal(position, found.moves[slot])
    found.count = count
    return count
