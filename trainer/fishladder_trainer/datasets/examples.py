"""What every format converts through: a shard's row with its result, and the checks on it."""

from typing import Annotated

import numpy as np

from fishladder_engine.compiled.attacks import BACK_RANKS
from fishladder_engine.compiled.position import (
    EMPTY,
    KING,
    PAWN,
    Position,
    attackers,
    derive,
    king_square,
    mover,
    occupancy,
    piece_on,
)
from fishladder_engine.compiled.row import Row
from fishladder_engine.compiled.state import MATE_BOUND
from fishladder_engine.errors import InputError
from fishladder_engine.toolkit.bits import popcount
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_engine.toolkit.records import Array, dtype_of
from fishladder_storage.shards import Columns, Shard, shard_name
from fishladder_trainer.datasets.faults import Fault
from fishladder_trainer.unpacking import unpack

LONGEST_RUN = 512


class Example:
    row: Row
    result: np.int8  # For White: 1, 0 or -1.


Examples = Annotated[Array, Example]
EXAMPLE, ROW_FIELDS = dtype_of(Example), tuple(Row.__annotations__)


def to_examples(columns: Columns) -> Array:
    examples = np.zeros(len(columns["result"]), EXAMPLE)
    examples["result"] = columns["result"]
    for name in ROW_FIELDS:
        examples["row"][name] = columns[name]
    return examples


def to_columns(examples: Array) -> Columns:
    """A negative `game` tells the trainer that a row does not lead to the next.

    Rows that share it are held out together. It changes only where a draw meets a decided game,
    so that a file in game order does not put one game on both sides of the validation split.
    """
    starts = np.diff(examples["result"] == 0, prepend=False)
    starts[::LONGEST_RUN] = True
    columns = {name: examples["row"][name] for name in ROW_FIELDS}
    return columns | {"game": -starts.cumsum(dtype=np.int32), "result": examples["result"]}


def rescale(examples: Array, factor: float) -> None:
    """Change the unit of the scores. Mates stay as they are, and no other score becomes one."""
    scores = examples["row"]["score"]
    scaled = np.rint(scores * factor).clip(1 - MATE_BOUND, MATE_BOUND - 1)
    scores[:] = np.where((scores >= MATE_BOUND) | (scores <= -MATE_BOUND), scores, scaled)


def impossible_row(shard: Shard, row: int) -> InputError:
    return InputError(f"{shard_name(shard)}: row {row} is not a possible position")


@jit
def settle(position: Position) -> int:
    """Derive a position from an untrusted board and turn. Returns a `Fault`, or 0."""
    counts = strays = 0
    for square in range(64):
        piece = piece_on(position, square)
        counts += (piece >> 1 == KING) << 8 * (piece & 1)
        strays += piece > EMPTY
    if strays:
        return Fault.PIECE.value
    if counts != 0x101:
        return Fault.KINGS.value
    derive(position)
    pawns = position.kinds[PAWN]
    for side in range(2):
        if popcount(position.sides[side]) > 16 or popcount(position.sides[side] & pawns) > 8:
            return Fault.CROWDED.value
    if pawns & BACK_RANKS:
        return Fault.BACK_RANK_PAWN.value
    waiting_king = king_square(position, mover(position) ^ 1)
    if attackers(position, waiting_king, mover(position), occupancy(position)):
        return Fault.OPPOSITE_CHECK.value
    return 0


@inline
def packed_word(pieces: Annotated[Array, np.uint8, 16], start: int) -> int:
    word = 0
    for number in range(8):
        word |= int(np.int64(pieces[start + number])) << 8 * number
    return word


@jit
def load_example(position: Position, example: Example) -> bool:
    """Set the position of a stored row, and say whether it is a possible one."""
    row = example.row
    unpack(position, int(row.occupancy), packed_word(row.pieces, 0), packed_word(row.pieces, 8))
    position.turn, position.en_passant = int(row.turn), int(row.en_passant)
    position.castling = int(np.int64(row.castling) & 0xFF | np.int64(row.castling) >> 8 << 56)
    if not (0 <= row.turn <= 1 and 0 <= row.en_passant < 64 and -1 <= example.result <= 1):
        return False
    return settle(position) == 0 and occupancy(position) == row.occupancy
