"""Which squares a piece attacks. Squares run a1 = 0, b1 = 1, ... h8 = 63."""

from collections.abc import Iterable

import numpy as np

from fishladder_engine.toolkit.bits import highest, shift_right, wrapping_sub
from fishladder_engine.toolkit.jit import inline
from fishladder_engine.toolkit.records import Array

Step = tuple[int, int]
FILE_A = 0x0101010101010101
NOT_FILE_A, NOT_FILE_H = ~FILE_A, 0x7F7F7F7F7F7F7F7F
RANK_1 = 0xFF
BACK_RANKS = RANK_1 | -1 << 56
DARK_SQUARES = ~0x55AA55AA55AA55AA
_LINE_STEPS = [(1, 0), (0, 1), (1, 1), (-1, 1)]  # Upwards, as (files, ranks).
_KING_STEPS = _LINE_STEPS + [(-files, -ranks) for files, ranks in _LINE_STEPS]
_KNIGHT_STEPS = [(x, y) for x in (-2, -1, 1, 2) for y in (-2, -1, 1, 2) if abs(x) != abs(y)]


def _ray(square: int, step: Step, reach: int = 7) -> list[int]:
    path = [(square % 8 + n * step[0], square // 8 + n * step[1]) for n in range(1, reach + 1)]
    return [file + 8 * rank for file, rank in path if 0 <= file < 8 and 0 <= rank < 8]


def _bitboard(squares: Iterable[int]) -> int:
    return sum(1 << square for square in squares)


def _reach(steps: list[Step], reach: int) -> Array:
    boards = [_bitboard(to for step in steps for to in _ray(at, step, reach)) for at in range(64)]
    return np.array(boards, np.uint64).view(np.int64)


def _between() -> Array:
    table = np.zeros((64, 64), np.uint64)
    for origin in range(64):
        for ray in (_ray(origin, step) for step in _KING_STEPS):
            for distance, target in enumerate(ray):
                table[origin, target] = _bitboard(ray[:distance])
    return table.view(np.int64)


KNIGHT_ATTACKS, KING_ATTACKS = _reach(_KNIGHT_STEPS, 1), _reach(_KING_STEPS, 1)
PAWN_ATTACKS = np.stack([_reach([(-1, ranks), (1, ranks)], 1) for ranks in (1, -1)])
RAYS = np.stack([_reach([step], 7) for step in _KING_STEPS], axis=1)  # Four up, then four down.
STRAIGHT_RAYS = RAYS[:, 0] | RAYS[:, 1] | RAYS[:, 4] | RAYS[:, 5]
DIAGONAL_RAYS = RAYS[:, 2] | RAYS[:, 3] | RAYS[:, 6] | RAYS[:, 7]
BETWEEN = _between()


@inline
def _line_attacks(square: int, line: int, occupied: int) -> int:
    """Subtracting the nearest blocker below from those above flips just the squares between.

    This needs 4 KB of tables where magics need 800, which leaves the caches to the net.
    """
    up, down = RAYS[square & 63, line], RAYS[square & 63, line + 4]
    above = occupied & up
    nearest_below = 1 << highest(occupied & down | 1)
    return int((above ^ wrapping_sub(above, nearest_below)) & (up | down))


@inline
def rook_attacks(square: int, occupied: int) -> int:
    return _line_attacks(square, 0, occupied) | _line_attacks(square, 1, occupied)


@inline
def bishop_attacks(square: int, occupied: int) -> int:
    return _line_attacks(square, 2, occupied) | _line_attacks(square, 3, occupied)


@inline
def forward(bitboard: int, side: int) -> int:
    return shift_right(bitboard, 8) if side else bitboard << 8


@inline
def west(bitboard: int) -> int:
    return shift_right(bitboard & NOT_FILE_A, 1)


@inline
def east(bitboard: int) -> int:
    return (bitboard & NOT_FILE_H) << 1
