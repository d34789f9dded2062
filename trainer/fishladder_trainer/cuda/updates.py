"""Kernels that take an AdamW step, round the weights for the next batch and clear the gradient."""

from typing import Any

import numpy as np
from numba import cuda

from fishladder_engine.arch import PLANES
from fishladder_engine.toolkit.records import Array
from fishladder_trainer import rules
from fishladder_trainer.cuda.geometry import OCTET, Geometry
from fishladder_trainer.cuda.gradients import DENSE_GRADIENT_SCALE
from fishladder_trainer.cuda.lanes import device_function, nearest
from fishladder_trainer.cuda.runtime import kernel
from fishladder_trainer.layout import BIAS_ROW, SHARED_ROWS
from fishladder_trainer.rules import GRADIENT_SCALE, INPUT_LIMIT, STEP_NUMBERS, Float

adamw, pulled = device_function(rules.adamw), device_function(rules.pulled)


# `state` holds the float weights, then Adam's means, then its squares.
@device_function
def _step(
    state: Array, at: int, size: int, slope: Float, rate: Float, kept: Float, limit: Float
) -> Float:
    value, state[size + at], state[2 * size + at] = adamw(
        state[at], state[size + at], state[2 * size + at], slope, rate, kept, limit
    )
    state[at] = value
    return Float(value)


@device_function
def _step_row(
    shape: Geometry,
    row: int,
    column: int,
    total: int,
    rate: Float,
    kept: Float,
    state: Array,
    rounded: Array,
) -> None:
    slope = Float(np.int32(total)) * Float(1 / (GRADIENT_SCALE * shape.batch))
    start = row * shape.width
    value = _step(state, start + column, shape.rows * shape.width, slope, rate, kept, INPUT_LIMIT)
    place = column % shape.octets * OCTET + column // shape.octets
    rounded[start + place] = nearest(value * Float(shape.one))


def update_table_kernel(shape: Geometry) -> Any:
    """A thread for each shared weight, which also updates it in each bucket that the batch used."""

    def update_table(
        slot: int,
        live: Array,
        rates: Array,
        touched: Array,
        gradient: Array,
        state: Array,
        rounded: Array,
    ) -> None:
        if live[slot] == 0:
            return
        rate, kept = rates[STEP_NUMBERS * slot], rates[STEP_NUMBERS * slot + 1]
        for at in range(cuda.grid(1), SHARED_ROWS * shape.width, cuda.gridsize(1)):
            plane, column, total = (at & 0xFFFFF) // shape.width, (at & 0xFFFFF) % shape.width, 0
            if shape.king_buckets == 1 or plane == BIAS_ROW:
                total, gradient[at] = gradient[at], 0
            else:
                used = np.int64(0)  # Gathered first, so that these reads overlap.
                for bucket in range(shape.king_buckets):
                    row = SHARED_ROWS + bucket * PLANES + plane
                    used |= np.int64(touched[slot * shape.rows + row]) << bucket
                while used:
                    bucket = cuda.ffs(used) - 1 & 63
                    used &= -2 << bucket
                    row = SHARED_ROWS + bucket * PLANES + plane
                    own, gradient[row * shape.width + column] = (
                        gradient[row * shape.width + column],
                        0,
                    )
                    _step_row(shape, row, column, own, rate, kept, state, rounded)
                    total += own
            _step_row(shape, plane, column, total, rate, kept, state, rounded)

    return kernel(update_table, shape.block)


def update_dense_kernel(shape: Geometry) -> Any:
    def update_dense(
        slot: int,
        live: Array,
        rates: Array,
        scales: Array,
        limits: Array,
        gradient: Array,
        state: Array,
        rounded: Array,
    ) -> None:
        if live[slot] == 0:
            return
        first = STEP_NUMBERS * slot
        rate, kept, pull = rates[first], rates[first + 1], rates[first + 2]
        for at in range(cuda.grid(1), len(gradient), cuda.gridsize(1)):
            slope = Float(gradient[at]) * Float(1 / (DENSE_GRADIENT_SCALE * shape.batch))
            gradient[at], state[at] = 0, pulled(state[at], rounded[at], pull)
            value = _step(state, at, len(gradient), slope, rate, kept, limits[at])
            rounded[at] = Float(nearest(value * scales[at])) / scales[at]

    return kernel(update_dense, shape.block)
