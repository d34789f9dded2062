"""Compiled passes that turn a shard's rows into samples: check, target, filter and deduplicate."""

import math
from typing import Annotated

import numpy as np

from fishladder_engine.netfile import CENTIPAWNS_PER_LOGIT
from fishladder_engine.toolkit.bits import popcount, prefetch, shift_right, squares, wrapping_mul
from fishladder_engine.toolkit.jit import entry, inline
from fishladder_engine.toolkit.records import Array, ReadOnly
from fishladder_trainer import rules
from fishladder_trainer.rules import (
    KINGS_BIT,
    MAY_MIRROR_BIT,
    OUTCOME_BIT,
    SAMPLE_WORDS,
    TARGET_ONE,
    TURN_BIT,
)

COLUMNS = ("game", "occupancy", "pieces", "turn", "castling", "score", "result", "quiet")
TRAINING, VALIDATION, DUPLICATE = range(3)
WHITE_KING, PIECE_CODES = 10, 12
MIXER, LOOKAHEAD = -0x2917014799A6026D, 16
piece_code = inline(rules.piece_code)


@inline
def _mix(state: int, word: int) -> int:
    state = wrapping_mul(state ^ word ^ shift_right(word, 29), MIXER)
    return state ^ shift_right(state, 32)


@inline
def _king_squares(occupancy: int, low: int, high: int) -> int:
    """`white | black << 6`, or -1 if the kernels could not take these pieces."""
    kings = king_counts = faults = 0
    for number, square in enumerate(squares(occupancy)):
        piece = piece_code(low, high, number)
        is_king = piece >> 1 == WHITE_KING >> 1
        kings |= is_king * square << 6 * (piece & 1)
        king_counts += is_king << 8 * (piece & 1)
        faults += (piece >= PIECE_CODES) | (piece < 2) & (square + 8 & 63 < 16)
    return -1 if faults or king_counts != 0x101 or popcount(occupancy) > 32 else kings


@entry
def make_samples(
    game: Annotated[ReadOnly, np.int32],
    occupancy: Annotated[ReadOnly, np.int64],
    pieces: Annotated[ReadOnly, np.int64],
    turn: Annotated[ReadOnly, np.int8],
    castling: Annotated[ReadOnly, np.uint16],
    score: Annotated[ReadOnly, np.int16],
    result: Annotated[ReadOnly, np.int8],
    quiet: Annotated[ReadOnly, np.bool_],
    td_lambda: float,
    result_weight: float,
    validation_share: float,
    samples: Annotated[Array, np.int64],
    hashes: Annotated[Array, np.int64],
    uses: Annotated[Array, np.int8],
) -> int:
    """Write a sample for each quiet row. Returns the number of an impossible row, or -1."""
    slot, later, final, use = len(uses), 0.0, 0.0, TRAINING
    for row in range(len(game) - 1, -1, -1):
        side, low, high = turn[row], pieces[2 * row], pieces[2 * row + 1]
        if not (0 <= side <= 1 and -1 <= result[row] <= 1):
            return row
        position = _mix(_mix(_mix(side, occupancy[row]), low), high)
        if row == len(game) - 1 or game[row] != game[row + 1]:
            later = final = (result[row] + 1) / 2
            # By content, so that a game stays held out whatever it is loaded with.
            lot = _mix(position, score[row]) & 0xFFFF
            use = VALIDATION if lot < validation_share * 0x10000 else TRAINING
        # TD(lambda), in White's win probability, over every move and before any filter.
        expected = 1 / (1 + math.exp(score[row] * (2 * side - 1) / CENTIPAWNS_PER_LOGIT))
        later = (1 - td_lambda) * expected + td_lambda * later
        if game[row] < 0:  # Imported: the next row is not the next move.
            later, final = expected, (result[row] + 1) / 2
        if not quiet[row]:
            continue
        kings = _king_squares(occupancy[row], low, high)
        if kings < 0:
            return row
        target = (1 - result_weight) * later + result_weight * final
        fields = int((1 - target if side else target) * TARGET_ONE + 0.5)
        fields |= side << TURN_BIT | (castling[row] == 0) << MAY_MIRROR_BIT
        fields |= 1 + result[row] * (1 - 2 * side) << OUTCOME_BIT | kings << KINGS_BIT
        slot -= 1
        for number, word in enumerate((occupancy[row], low, high, fields)):
            samples[SAMPLE_WORDS * slot + number] = word
        hashes[slot], uses[slot] = position | 1, use
    return -1


@entry
def mark_duplicates(
    hashes: Annotated[Array, np.int64],
    uses: Annotated[Array, np.int8],
    seen: Annotated[Array, np.int64],
    part: int,
    parts: int,
    waiting: Annotated[Array, np.int64],
) -> None:
    """Mark all but the first of each position, among one part of the hashes. `seen` starts zero."""
    start = 0
    while start < len(hashes):
        count = 0
        while count < len(waiting) and start < len(hashes):  # Gathered first, to prefetch.
            waiting[count] = start
            count += (hashes[start] >> 1 & 0xFFFF) * parts >> 16 == part
            start += 1
        for number in range(count):
            ahead = hashes[waiting[min(number + LOOKAHEAD, count - 1)]]
            prefetch(seen, shift_right(ahead, 33) * len(seen) >> 31)
            key = hashes[waiting[number]]
            slot = shift_right(key, 33) * len(seen) >> 31
            for _ in range(len(seen)):
                if seen[slot] == key:
                    uses[waiting[number]] = DUPLICATE
                    break
                if not seen[slot]:
                    seen[slot] = key
                    break
                slot = slot + 1 if slot + 1 < len(seen) else 0
