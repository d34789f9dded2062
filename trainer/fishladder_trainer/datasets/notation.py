"""The parts of FEN and UCI notation that reading and writing share."""

import numpy as np

from fishladder_engine.compiled.attacks import RANK_1
from fishladder_engine.compiled.position import (
    CASTLING,
    KING,
    PROMOTION,
    ROOK,
    Position,
    castled_king,
    flag_of,
    king_square,
    origin_of,
    target_of,
)
from fishladder_engine.toolkit.bits import highest, lowest
from fishladder_engine.toolkit.jit import inline

PIECE_LETTERS = np.frombuffer(b"PpNnBbRrQqKk", np.int8).copy()
SPACE, NEWLINE, SLASH, MINUS, ZERO, FILE_LETTER, KING_SIDE, QUEEN_SIDE = b" \n/-0akq"
LOWER_CASE = 32  # The bit that tells a letter's case.


def word(text: str) -> int:
    """Up to eight characters in one number, so that compiled code compares them at once."""
    return int.from_bytes(text.encode(), "little")


@inline
def home_rooks(position: Position, side: int) -> int:
    return int(position.kinds[ROOK] & position.sides[side] & RANK_1 << 56 * side)


@inline
def outer_rook(position: Position, side: int, letter: int) -> int:
    """The square that a castling right of `k` or `q` stands for, or -1."""
    rooks, king = home_rooks(position, side), king_square(position, side)
    if not rooks:
        return -1
    if letter == KING_SIDE:
        return highest(rooks) if highest(rooks) > king else -1
    return lowest(rooks) if lowest(rooks) < king else -1


@inline
def square_word(square: int) -> int:
    return FILE_LETTER + (square & 7) | ZERO + 1 + (square >> 3) << 8


@inline
def move_word(move: int, chess960: bool) -> int:
    """In UCI. Castling from any but the usual squares is always the king taking its rook."""
    origin, target, flag = origin_of(move), target_of(move), flag_of(move)
    if flag == CASTLING and not chess960 and origin & 7 == 4 and (target & 7) % 7 == 0:
        target = castled_king(origin, target)
    letter = PIECE_LETTERS[2 * (flag - PROMOTION) + 1] if PROMOTION < flag < PROMOTION + KING else 0
    return square_word(origin) | square_word(target) << 16 | letter << 32
