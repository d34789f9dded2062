"""bullet's binary records. Each shows the board from the mover's side, as if White were to move."""

from typing import Annotated

import numpy as np

from fishladder_engine.compiled.position import (
    NO_MOVE,
    Position,
    king_square,
    mover,
    occupancy,
    piece_on,
)
from fishladder_engine.compiled.row import record_row
from fishladder_engine.toolkit.bits import popcount, squares
from fishladder_engine.toolkit.jit import entry
from fishladder_engine.toolkit.records import Array, ReadOnly, dtype_of
from fishladder_trainer.datasets.examples import Examples, load_example, packed_word, settle
from fishladder_trainer.datasets.faults import Fault
from fishladder_trainer.unpacking import unpack

OPPONENT, UNKNOWN_PIECE = 8, 15


class Record:
    occupancy: int
    pieces: Annotated[Array, np.uint8, 16]  # Four bits each: the kind, plus OPPONENT.
    score: np.int16
    result: np.int8  # 0, 1 or 2.
    king: np.int8
    other_king: np.int8  # As its own side sees it.


RECORD = dtype_of(Record)


@entry
def decode_records(
    records: Annotated[ReadOnly, Record], position: Position, examples: Examples
) -> tuple[int, int]:
    """Returns the number of good records before the first `Fault`, and that fault or 0."""
    for number in range(len(records)):
        record = records[number]
        if popcount(record.occupancy) > 32:
            return number, Fault.CROWDED.value
        low, high = packed_word(record.pieces, 0), packed_word(record.pieces, 8)
        unpack(position, record.occupancy, low, high)
        for square in squares(record.occupancy):
            code = piece_on(position, square)
            position.board[square] = 2 * (code & 7) + (code >> 3) if code & 7 < 6 else UNKNOWN_PIECE
        fault = settle(position)
        if fault:
            return number, fault
        king, other_king = king_square(position, 0), king_square(position, 1) ^ 56
        if record.king != king or record.other_king != other_king or not 0 <= record.result <= 2:
            return number, Fault.RECORD.value
        record_row(examples[number].row, position, 0, NO_MOVE, record.score)
        examples[number].result = record.result - 1
    return len(records), 0


@entry
def encode_records(
    examples: Examples, position: Position, records: Annotated[Array, Record]
) -> int:
    """Fill blank records. Returns the number of an impossible row, or -1."""
    for number in range(len(examples)):
        example, record = examples[number], records[number]
        if not load_example(position, example):
            return number
        side = mover(position)
        for square in squares(occupancy(position)):
            record.occupancy |= 1 << (square ^ 56 * side)
        for count, square in enumerate(squares(record.occupancy)):
            piece = piece_on(position, square ^ 56 * side) ^ side
            record.pieces[count >> 1] |= (piece >> 1 | OPPONENT * (piece & 1)) << 4 * (count & 1)
        record.score, record.result = example.row.score, 1 + example.result * (1 - 2 * side)
        record.king = king_square(position, side) ^ 56 * side
        record.other_king = king_square(position, side ^ 1) ^ 56 * (side ^ 1)
    return -1
