"""A position as training data, and the filters that decide whether it is learnt from."""

from typing import Annotated

import numpy as np

from fishladder_engine.compiled.position import (
    NO_MOVE,
    Position,
    castling_files,
    is_noisy,
    occupancy,
    piece_on,
)
from fishladder_engine.compiled.state import MATE_BOUND
from fishladder_engine.toolkit.bits import squares
from fishladder_engine.toolkit.jit import inline
from fishladder_engine.toolkit.records import Array

KEPT, IN_CHECK, NOISY_MOVE, MATE_SCORE = range(4)


class Row:
    """One searched position, with the fields of a shard's row."""

    occupancy: np.int64
    pieces: Annotated[Array, np.uint8, 16]
    castling: np.uint16
    ply: np.int16
    move: np.int16
    score: np.int16
    turn: np.int8
    en_passant: np.int8
    halfmove: np.int8
    quiet: np.bool_


@inline
def drop_reason(position: Position, move: int, score: int) -> int:
    """The first that applies. An imported position may come without a best move."""
    if position.checkers:
        return IN_CHECK
    if move != NO_MOVE and is_noisy(position, move):
        return NOISY_MOVE
    return MATE_SCORE if abs(score) >= MATE_BOUND else KEPT


@inline
def record_row(row: Row, position: Position, ply: int, move: int, score: int) -> None:
    row.occupancy = np.int64(occupancy(position))
    row.pieces[:] = 0
    for count, square in enumerate(squares(occupancy(position))):
        row.pieces[count >> 1 & 15] |= piece_on(position, square) << 4 * (count & 1)
    row.castling = np.uint16(castling_files(position))
    row.turn, row.en_passant = np.int8(position.turn), np.int8(position.en_passant)
    row.halfmove, row.ply = np.int8(position.halfmove), np.int16(ply)
    row.move, row.score = np.int16(move), np.int16(score)
    row.quiet = np.bool_(drop_reason(position, move, score) == KEPT)
