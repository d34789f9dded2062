"""Kernels that take an AdamW step, round the weights for the next batch and clear the gradient."""

from typing import Any

import numpy as np
from numba import cuda

from fishladder_engine.arch import PLANES
from fishladder_engine.toolkit.records import Array
from fishladder_trainer import rules
from fishladder_trainer.cuda.geometry import Geometry
from fishladder_trainer.cuda.gradients import DENSE_GRADIENT_SCALE
from fishladder_trainer.cuda.lanes import device_function, load_four, nearest, store_four
from fishladder_trainer.cuda.runtime import kernel
from fishladder_trainer.layout import BIAS_ROW, SHARED_ROWS
from fishladder_trainer.rules import GRADIENT_SCALE, INPUT_LIMIT, STEP_NUMBERS, Float

adamw, pulled = device_function(rules.adamw), device_function(rules.pulled)


# A `state` holds the float weights, then Adam's means, then its squares.
def update_rows_kernel(shape: Geometry, own_rows: bool) -> Any:
    """A thread for each four weights of the shared rows, or of the buckets' own.

    Own rows go first: those that the batch used add their gradient to their shared row's.
    """
    first, last = (SHARED_ROWS, shape.rows) if own_rows else (0, SHARED_ROWS)
    size, fours = shape.rows * shape.width, shape.width // 4

    def update_rows(
        slot: int,
        live: Array,
        rates: Array,
        touched: Array,
        gradient: Array,
        state: Array,
        rounded: Array,
    ) -> None:
        totals, new = cuda.local.array(4, np.int32), cuda.local.array((3, 4), np.float32)
        if live[slot] == 0:
            return
        rate, kept = rates[STEP_NUMBERS * slot], rates[STEP_NUMBERS * slot + 1]
        for thread in range(first * fours + cuda.grid(1), last * fours, cuda.gridsize(1)):
            row, four = (thread & 0xFFFFFF) // fours, (thread & 0xFFFFFF) % fours
            if own_rows and not touched[slot * shape.rows + row]:
                continue
            at, column = row * shape.width + 4 * four, (four & 1) * 4 * shape.octets + (four >> 1)
            old = load_four(state, at), load_four(state, size + at), load_four(state, 2 * size + at)
            for n in range(4):
                totals[n] = gradient[row * shape.width + column + n * shape.octets]
            for n in range(4):
                gradient[row * shape.width + column + n * shape.octets] = 0
                if own_rows:
                    shared = (row - SHARED_ROWS) % PLANES * shape.width
                    cuda.atomic.add(gradient, shared + column + n * shape.octets, totals[n])
                slope = Float(totals[n]) * Float(1 / (GRADIENT_SCALE * shape.batch))
                new[0, n], new[1, n], new[2, n] = adamw(
                    old[0][n], old[1][n], old[2][n], slope, rate, kept, INPUT_LIMIT
                )
            for part in range(3):
                store_four(
                    state, part * size + at, new[part, 0], new[part, 1], new[part, 2], new[part, 3]
                )
            for word in range(2):
                low, high = (
                    new[0, 2 * word] * Float(shape.one),
                    new[0, 2 * word + 1] * Float(shape.one),
                )
                rounded[at // 2 + word] = nearest(low) + (nearest(high) << 16)

    return kernel(update_rows, shape.block)


def merge_rows_kernel(shape: Geometry) -> Any:
    """Add the shared rows to each bucket's own, which halves what the forward pass reads."""

    def merge_rows(slot: int, live: Array, rounded: Array, merged: Array) -> None:
        if live[slot] == 0:
            return
        for thread in range(
            BIAS_ROW * shape.octets + cuda.grid(1), shape.rows * shape.octets, cuda.gridsize(1)
        ):
            row, octet = (thread & 0xFFFFFF) // shape.octets, (thread & 0xFFFFFF) % shape.octets
            plane = 0 if row == BIAS_ROW else (row - SHARED_ROWS) % PLANES
            own, shared = (
                load_four(rounded, 4 * thread),
                load_four(rounded, 4 * (plane * shape.octets + octet)),
            )
            store_four(
                merged,
                4 * thread,
                own[0] + shared[0],
                own[1] + shared[1],
                own[2] + shared[2],
                own[3] + shared[3],
            )

    return kernel(merge_rows, shape.block)


def update_dense_kernel(shape: Geometry) -> Any:
    def update_dense(
        slot: int,
        live: Array,
        rates: Array,
        scales: Array,
        limits: Array,
        places: Array,
        gradient: Array,
        state: Array,
        rounded: Array,
    ) -> None:
        if live[slot] == 0:
            return
        first, size = STEP_NUMBERS * slot, len(gradient)
        rate, kept, pull = rates[first], rates[first + 1], rates[first + 2]
        for at in range(cuda.grid(1), size, cuda.gridsize(1)):
            slope = Float(gradient[at]) * Float(1 / (DENSE_GRADIENT_SCALE * shape.batch))
            value = pulled(state[at], rounded[places[at]], pull)
            value, state[size + at], state[2 * size + at] = adamw(
                value, state[size + at], state[2 * size + at], slope, rate, kept, limits[at]
            )
            state[at], gradient[at] = value, 0
            rounded[places[at]] = Float(nearest(value * scales[at])) / scales[at]

    return kernel(update_dense, shape.block)
