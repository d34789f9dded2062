"""Adding the accumulators' gradients into the table's rows, a chunk at a time.

Adding each sample into its rows would read and write about fifty of them, far apart. So the
chunk's accumulators, the *users* of rows, are sorted by row, and each row is visited once.
"""

import numpy as np

from fishladder_engine.toolkit.bits import int8s_at, int32s_at
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_engine.toolkit.vectors import SHORTS, WORDS, load, load_ints, store
from fishladder_trainer.cpu.state import BLANK_USER, Model, Scratch
from fishladder_trainer.layout import BIAS_ROW

USER_BITS = BLANK_USER.bit_length()  # A use is `row << USER_BITS | user`.
USERS_A_ROW = 1 << USER_BITS


@inline
def note_uses(scratch: Scratch, seat: int, user: int) -> None:
    """Only a bucket's own rows get the gradient here. The shared rows get their sum later."""
    first, pieces = scratch.use_count, scratch.piece_count
    for i in range(0, 32, WORDS):
        rows = load(scratch.planes, 32 * seat + i) + scratch.bucket_rows[seat]
        store(scratch.uses, first + i, rows * USERS_A_ROW + user)
    scratch.uses[first + pieces] = BIAS_ROW * USERS_A_ROW + user
    scratch.use_count = first + pieces + 1


@inline
def _sort_users(model: Model, scratch: Scratch) -> int:
    """A counting sort, which returns the number of rows used. Bare pointers spare index checks."""
    uses, users = int32s_at(scratch.uses.ctypes.data), int32s_at(scratch.sorted_users.ctypes.data)
    ends, rows = int32s_at(scratch.row_ends.ctypes.data), int32s_at(scratch.used_rows.ctypes.data)
    start = used = 0
    for number in range(scratch.use_count):
        ends[uses[number] >> USER_BITS] += 1
    for row in range(model.rows):
        size, rows[used] = ends[row], np.int32(row)
        ends[row] = np.int32(start if size else 0)
        start, used = start + size, used + (size != 0)
    for number in range(scratch.use_count):
        row, user = uses[number] >> USER_BITS, uses[number] & USERS_A_ROW - 1
        at = ends[row]
        users[at], ends[row] = np.int32(user), np.int32(at + 1)
    return used


@jit
def sum_rows(model: Model, scratch: Scratch) -> None:
    width, gradients, own_rows = model.width, scratch.user_gradients, scratch.thread * model.rows
    users = int32s_at(scratch.sorted_users.ctypes.data)
    touched, start = int8s_at(model.touched_at + own_rows), 0
    for number in range(_sort_users(model, scratch)):
        row = scratch.used_rows[number]
        sums = int32s_at(model.table.gradients_at + 4 * (own_rows + row) * width)
        end, scratch.row_ends[row], touched[row] = scratch.row_ends[row], 0, np.int8(1)
        for at in range(start, end, 4):  # Four gradients of 14 bits can be added in 16.
            a, b, c, d = users[at], users[at + 1], users[at + 2], users[at + 3]
            b = b if at + 1 < end else BLANK_USER
            c = c if at + 2 < end else BLANK_USER
            d = d if at + 3 < end else BLANK_USER
            for i in range(0, width, SHORTS):
                four = load(gradients, a * width + i) + load(gradients, b * width + i)
                four += load(gradients, c * width + i) + load(gradients, d * width + i)
                store(scratch.sums, 0, four)
                for half in (0, WORDS):
                    store(sums, i + half, load(sums, i + half) + load_ints(scratch.sums, half))
        start = end
    scratch.use_count = 0
