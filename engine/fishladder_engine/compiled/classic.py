"""The classic evaluation: a weighted count of terms, tapered from middlegame to endgame.

The engine sums the weights; the tuner runs the same code with `tracing` set, to learn the counts.
"""

from typing import Annotated

import numpy as np

from fishladder_engine.classic import FULL_PHASE, TERM_STARTS, TERMS, Weights
from fishladder_engine.compiled.attacks import (
    FILE_A,
    KING_ATTACKS,
    KNIGHT_ATTACKS,
    bishop_attacks,
    east,
    forward,
    rook_attacks,
    west,
)
from fishladder_engine.compiled.position import (
    BISHOP,
    KING,
    KNIGHT,
    PAWN,
    QUEEN,
    ROOK,
    Position,
    king_square,
    mover,
    occupancy,
    piece_on,
)
from fishladder_engine.toolkit.bits import divide, popcount, shift_right, squares
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_engine.toolkit.records import Array

MATERIAL, SQUARE, MOBILITY, DOUBLED, ISOLATED, SUPPORTED, PHALANX, *_LATER = TERM_STARTS.values()
PASSED, PASSED_BLOCKED, PASSED_OWN_KING, PASSED_OTHER_KING, PAWNLESS, *_LATER = _LATER
KING_SHIELD, KING_FILE, KING_ATTACKERS, KING_ZONE, SAFE_CHECK, *_LATER = _LATER
ROOK_FILE, BISHOP_PAIR, PAWN_THREAT, PIECE_THREAT, TEMPO = _LATER
ENDGAME_SHIFT = 32


class Classic:
    weights: Annotated[Array, np.int64, TERMS]
    counts: Annotated[Array, np.float32, TERMS]  # What tracing adds up.


def load_classic(classic: Classic, weights: Weights) -> None:
    """Both phases share a word, so that one addition serves them both."""
    classic.weights[:] = weights[0] + (weights[1] << ENDGAME_SHIFT)


@inline
def _term(classic: Classic, tracing: int, term: int, count: int) -> int:
    """`tracing` is 0 in play, else the sign of the side whose terms these are."""
    if tracing:
        classic.counts[np.uint64(term)] += tracing * count
    return int(classic.weights[np.uint64(term)] * count)


@inline
def _beside(bitboard: int) -> int:
    return west(bitboard) | east(bitboard)


@inline
def _ahead(bitboard: int, side: int) -> int:
    """Every square in front of these, as `side` sees it."""
    for distance in (8, 16, 32):
        bitboard |= shift_right(bitboard, distance) if side else bitboard << distance
    return forward(bitboard, side)


@inline
def _distance(one: int, other: int) -> int:
    return max(abs((one & 7) - (other & 7)), abs((one >> 3) - (other >> 3)))


@inline
def _file_state(position: Position, side: int, square: int) -> int:
    pawns = position.kinds[PAWN] & FILE_A << (square & 7)
    return int(pawns != 0) + int(pawns & position.sides[side] != 0)


@inline
def _reach(kind: int, square: int, occupied: int) -> int:
    if kind == KNIGHT:
        return int(KNIGHT_ATTACKS[square])
    diagonal = bishop_attacks(square, occupied) if kind != ROOK else 0
    return diagonal | (rook_attacks(square, occupied) if kind != BISHOP else 0)


@inline
def _placement(classic: Classic, tracing: int, position: Position, side: int) -> int:
    ours, score = position.sides[side], 0
    flip = 56 * side ^ (7 if king_square(position, side) & 4 else 0)
    for kind in range(KING):
        score += _term(classic, tracing, MATERIAL + kind, popcount(position.kinds[kind] & ours))
    for square in squares(ours):
        kind = piece_on(position, square) >> 1
        score += _term(classic, tracing, SQUARE + 64 * kind + (square ^ flip), 1)
    for square in squares(position.kinds[ROOK] & ours):
        score += _term(classic, tracing, ROOK_FILE + _file_state(position, side, square), 1)
    score += _term(classic, tracing, BISHOP_PAIR, popcount(position.kinds[BISHOP] & ours) > 1)
    return score + _term(classic, tracing, TEMPO, side == mover(position))


@inline
def _pawns(classic: Classic, tracing: int, position: Position, side: int) -> int:
    ours = position.kinds[PAWN] & position.sides[side]
    king, other_king = king_square(position, side), king_square(position, side ^ 1)
    behind, stopped = _ahead(ours, side ^ 1), _ahead(position.kinds[PAWN] ^ ours, side ^ 1)
    files, guarded = _ahead(behind, side), forward(_beside(ours), side)

    score = _term(classic, tracing, PAWNLESS, ours == 0)
    score += _term(classic, tracing, DOUBLED, popcount(ours & behind))
    score += _term(classic, tracing, ISOLATED, popcount(ours & ~_beside(files)))
    for square in squares(ours & guarded):
        score += _term(classic, tracing, SUPPORTED + (square >> 3 ^ 7 * side), 1)
    for square in squares(ours & east(ours)):
        score += _term(classic, tracing, PHALANX + (square >> 3 ^ 7 * side), 1)
    for square in squares(ours & ~(behind | stopped | _beside(stopped))):
        rank, stop = square >> 3 ^ 7 * side, square + 8 - 16 * side
        score += _term(classic, tracing, PASSED + rank, 1)
        score += _term(classic, tracing, PASSED_BLOCKED + rank, occupancy(position) >> stop & 1)
        score += _term(classic, tracing, PASSED_OWN_KING + rank, _distance(king, stop))
        score += _term(classic, tracing, PASSED_OTHER_KING + rank, _distance(other_king, stop))

    shield = forward(1 << king | _beside(1 << king), side)
    score += _term(classic, tracing, KING_SHIELD, popcount(ours & shield))
    score += _term(classic, tracing, KING_SHIELD + 1, popcount(ours & forward(shield, side)))
    score += _term(classic, tracing, KING_FILE + _file_state(position, side, king), 1)
    officers = position.sides[side ^ 1] & ~position.kinds[PAWN]
    return score + _term(classic, tracing, PAWN_THREAT, popcount(guarded & officers))


@inline
def _activity(classic: Classic, tracing: int, position: Position, side: int) -> int:
    """Mobility, threats and the attack on the enemy king."""
    ours, theirs, occupied = position.sides[side], position.sides[side ^ 1], occupancy(position)
    king = king_square(position, side ^ 1)
    zone, guarded = KING_ATTACKS[king], forward(_beside(position.kinds[PAWN] & theirs), side ^ 1)
    safe = ~(guarded | ours & (position.kinds[PAWN] | position.kinds[KING]))
    score = attackers = 0
    for kind in range(KNIGHT, KING):
        dearer = position.kinds[QUEEN] | (position.kinds[ROOK] if kind < ROOK else 0)
        targets = theirs & (dearer | ~guarded) & ~position.kinds[kind]
        number, reached = kind - KNIGHT, 0
        for square in squares(position.kinds[kind] & ours):
            reach = _reach(kind, square, occupied)
            score += _term(classic, tracing, MOBILITY + 28 * number + popcount(reach & safe), 1)
            score += _term(classic, tracing, KING_ZONE + number, popcount(reach & zone))
            attackers += reach & zone != 0
            reached |= reach
        if reached:
            checks = reached & _reach(kind, king, occupied) & ~(guarded | zone | ours)
            score += _term(classic, tracing, SAFE_CHECK + number, popcount(checks))
            score += _term(classic, tracing, PIECE_THREAT + number, popcount(reached & targets))
    has_queen = position.kinds[QUEEN] & ours != 0
    return score + _term(classic, tracing, KING_ATTACKERS + 6 * has_queen + min(attackers, 5), 1)


@inline
def side_terms(classic: Classic, tracing: int, position: Position, side: int) -> int:
    score = _placement(classic, tracing, position, side) + _pawns(classic, tracing, position, side)
    return score + _activity(classic, tracing, position, side)


@inline
def phase_of(position: Position) -> int:
    """From FULL_PHASE down to 0, with only kings and pawns."""
    minors = popcount(position.kinds[KNIGHT] | position.kinds[BISHOP])
    majors = 2 * popcount(position.kinds[ROOK]) + 4 * popcount(position.kinds[QUEEN])
    return min(minors + majors, FULL_PHASE)


@jit
def classic_score(classic: Classic, position: Position) -> int:
    both = side_terms(classic, 0, position, 0) - side_terms(classic, 0, position, 1)
    endgame = both + (1 << ENDGAME_SHIFT - 1) >> ENDGAME_SHIFT
    middlegame, phase = both - (endgame << ENDGAME_SHIFT), phase_of(position)
    score = divide(middlegame * phase + endgame * (FULL_PHASE - phase), FULL_PHASE)
    return -score if position.turn else score
