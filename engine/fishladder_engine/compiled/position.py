"""A position, its hash, and making a move in it.

A move is `origin | target << 6 | flag << 12`. Castling is the king taking its own rook.
"""

import hashlib
from typing import Annotated

import numpy as np

from fishladder_engine.compiled.attacks import (
    DARK_SQUARES,
    DIAGONAL_RAYS,
    KING_ATTACKS,
    KNIGHT_ATTACKS,
    PAWN_ATTACKS,
    RANK_1,
    STRAIGHT_RAYS,
    bishop_attacks,
    rook_attacks,
)
from fishladder_engine.toolkit.bits import lowest, popcount, shift_right, squares, wrapping_mul
from fishladder_engine.toolkit.jit import entry, inline, jit
from fishladder_engine.toolkit.records import Array

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING, NO_KIND = range(7)
EMPTY = 2 * NO_KIND  # Pieces are 2 * kind + side.
NO_MOVE = 0
CASTLING, EN_PASSANT, PROMOTION = 1, 2, 3  # A promotion's flag is PROMOTION + the new kind.

# Hash output, unlike a library's random numbers, is the same in every version.
_KEYS = np.frombuffer(hashlib.shake_128(b"fishladder").digest(8 * 13 * 64), "<i8").copy()
PIECE_KEYS, EN_PASSANT_KEYS = np.pad(_KEYS[:768], (0, 64)), _KEYS[768:]  # EMPTY has zeros.
SIDE_KEY, CASTLING_KEY = int(EN_PASSANT_KEYS[1]), int(EN_PASSANT_KEYS[2]) | 1
EN_PASSANT_KEYS[0] = 0


class Position:
    kinds: Annotated[Array, np.int64, 6]
    sides: Annotated[Array, np.int64, 2]
    board: Annotated[Array, np.int8, 64]
    key: int
    pawn_key: int
    officer_keys: Annotated[Array, np.int32, 2]  # Each side's pieces other than pawns.
    castling: int  # The rooks that still may.
    checkers: int
    en_passant: int  # The target square if the capture is legal, else 0.
    turn: int
    halfmove: int


@inline
def origin_of(move: int) -> int:
    return move & 63


@inline
def target_of(move: int) -> int:
    return move >> 6 & 63


@inline
def flag_of(move: int) -> int:
    return move >> 12 & 15


@inline
def mover(position: Position) -> int:
    return position.turn & 1  # The masks tell LLVM that an index is not negative.


@inline
def piece_on(position: Position, square: int) -> int:
    return int(position.board[square & 63] & 15)


@inline
def occupancy(position: Position) -> int:
    return int(position.sides[0] | position.sides[1])


@inline
def king_square(position: Position, side: int) -> int:
    return lowest(position.kinds[KING] & position.sides[side])


@inline
def captured_kind(position: Position, move: int) -> int:
    if flag_of(move) == EN_PASSANT:
        return PAWN
    return NO_KIND if flag_of(move) == CASTLING else piece_on(position, target_of(move)) >> 1


@inline
def is_noisy(position: Position, move: int) -> bool:
    return captured_kind(position, move) != NO_KIND or flag_of(move) > PROMOTION


@inline
def slider_attackers(position: Position, square: int, among: int, occupied: int) -> int:
    queens = position.kinds[QUEEN]
    diagonal = (position.kinds[BISHOP] | queens) & among & DIAGONAL_RAYS[square]
    straight = (position.kinds[ROOK] | queens) & among & STRAIGHT_RAYS[square]
    if not diagonal | straight:
        return 0
    return int(
        diagonal & bishop_attacks(square, occupied) | straight & rook_attacks(square, occupied)
    )


@inline
def attackers(position: Position, square: int, side: int, occupied: int) -> int:
    """The pieces of `side` within `occupied` that attack the square."""
    among = position.sides[side] & occupied
    steppers = (
        PAWN_ATTACKS[side ^ 1, square] & position.kinds[PAWN]
        | KNIGHT_ATTACKS[square] & position.kinds[KNIGHT]
        | KING_ATTACKS[square] & position.kinds[KING]
    )
    return int(steppers & among | slider_attackers(position, square, among, occupied))


@jit
def en_passant_is_safe(position: Position, origin: int, target: int) -> bool:
    side = mover(position)
    occupied = occupancy(position) ^ 1 << origin ^ 1 << target ^ 1 << (target ^ 8)
    return attackers(position, king_square(position, side), side ^ 1, occupied) == 0


@inline
def castled_king(origin: int, rook: int) -> int:
    return origin & 56 | (6 if rook > origin else 2)


@inline
def castled_rook(origin: int, rook: int) -> int:
    return origin & 56 | (5 if rook > origin else 3)


@inline
def castling_files(position: Position) -> int:
    """The files of White's castling rooks in the low byte, and of Black's in the next."""
    return position.castling & RANK_1 | shift_right(position.castling, 56) << 8


@inline
def _rights_key(position: Position) -> int:
    castling = wrapping_mul(castling_files(position), CASTLING_KEY)
    return int(castling ^ EN_PASSANT_KEYS[position.en_passant & 63])


@inline
def _toggle(position: Position, piece: int, square: int) -> None:
    position.kinds[piece >> 1] ^= 1 << square
    position.sides[piece & 1] ^= 1 << square
    key = PIECE_KEYS[piece << 6 | square]
    pawn_part = key if piece >> 1 == PAWN else 0
    position.key ^= key
    position.pawn_key ^= pawn_part
    position.officer_keys[piece & 1] ^= key ^ pawn_part


@inline
def _put(position: Position, piece: int, square: int) -> None:
    _toggle(position, piece, square)
    position.board[square] = piece


@inline
def _remove(position: Position, piece: int, square: int) -> None:
    _toggle(position, piece, square)
    position.board[square] = EMPTY


@inline
def _find_checkers(position: Position) -> None:
    side = mover(position)
    king = king_square(position, side)
    position.checkers = attackers(position, king, side ^ 1, occupancy(position))


@inline
def make_move(position: Position, move: int) -> None:
    """Play a legal move in place. To take it back, keep a copy."""
    side, origin, target, flag = mover(position), origin_of(move), target_of(move), flag_of(move)
    piece, victim = piece_on(position, origin), piece_on(position, target)
    position.key ^= _rights_key(position) ^ SIDE_KEY
    position.castling &= ~(1 << origin | 1 << target)
    position.castling &= ~(RANK_1 << 56 * side) if piece >> 1 == KING else -1
    position.halfmove = 0 if piece >> 1 == PAWN else position.halfmove + 1
    position.en_passant = 0
    position.turn = side ^ 1

    _remove(position, piece, origin)
    if victim != EMPTY:
        _remove(position, victim, target)
        if flag == CASTLING:
            _put(position, victim, castled_rook(origin, target))
            target = castled_king(origin, target)
        else:
            position.halfmove = 0
    elif flag == EN_PASSANT:
        _remove(position, piece ^ 1, target ^ 8)
    _put(position, 2 * (flag - PROMOTION) + side if flag > PROMOTION else piece, target)

    if (piece >> 1 == PAWN) & (origin ^ target == 16):
        pawns = position.kinds[PAWN] & position.sides[side ^ 1]
        for taker in squares(PAWN_ATTACKS[side, target ^ 8] & pawns):
            if en_passant_is_safe(position, taker, target ^ 8):
                position.en_passant = target ^ 8
    position.key ^= _rights_key(position)
    _find_checkers(position)


@inline
def likely_key_after(position: Position, move: int) -> int:
    """Right for all but the moves that change a right, promote or castle."""
    piece, target = piece_on(position, origin_of(move)) << 6, target_of(move)
    key = PIECE_KEYS[piece | origin_of(move)] ^ PIECE_KEYS[piece | target]
    return int(position.key ^ SIDE_KEY ^ key ^ PIECE_KEYS[piece_on(position, target) << 6 | target])


@inline
def make_null_move(position: Position) -> None:
    """Pass, when not in check. The clock restarts, so that no repetition spans a pass."""
    position.key ^= EN_PASSANT_KEYS[position.en_passant & 63] ^ SIDE_KEY
    position.en_passant = position.halfmove = 0
    position.turn ^= 1


@entry
def derive(position: Position) -> None:
    """Fill in what follows from the board, the turn and the rights."""
    position.kinds[:] = 0
    position.sides[:] = 0
    position.officer_keys[:] = 0
    position.pawn_key = 0
    position.key = _rights_key(position) ^ (SIDE_KEY if position.turn else 0)
    for square in range(64):
        if piece_on(position, square) != EMPTY:
            _toggle(position, piece_on(position, square), square)
    _find_checkers(position)


@entry
def unpack(position: Position, words: Annotated[Array, np.int64]) -> None:
    """From bitboards (six kinds, Black, castling rooks), then en passant, turn and halfmove."""
    position.board[:] = EMPTY
    for kind in range(NO_KIND):
        for square in squares(words[kind]):
            position.board[square] = 2 * kind + (words[6] >> square & 1)
    position.castling, position.en_passant = words[7], words[8]
    position.turn, position.halfmove = words[9], words[10]
    derive(position)


@inline
def is_dead(position: Position) -> bool:
    """Whether neither side has the material to mate."""
    if position.kinds[PAWN] | position.kinds[ROOK] | position.kinds[QUEEN]:
        return False
    bishops = position.kinds[BISHOP]
    if position.kinds[KNIGHT]:
        return popcount(occupancy(position)) == 3
    return bool(bishops & DARK_SQUARES == 0 or bishops & ~DARK_SQUARES == 0)
