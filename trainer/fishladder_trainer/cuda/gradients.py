"""Kernels that sum a batch's gradients. The sums are integers, so their order changes nothing."""

from typing import Any

import numpy as np
from numba import cuda

from fishladder_engine.toolkit.records import Array
from fishladder_trainer.cuda.batches import PLANE_BIT, add_octet
from fishladder_trainer.cuda.geometry import OCTET, Geometry
from fishladder_trainer.cuda.lanes import device_function, load_four
from fishladder_trainer.cuda.runtime import kernel
from fishladder_trainer.layout import BIAS_ROW, Layout
from fishladder_trainer.rules import ZERO, Float

DENSE_GRADIENT_SCALE = Float(2**32)


@device_function
def _flush(
    shape: Geometry, sums: Array, plane: int, first_row: int, octet: int, table: Array
) -> None:
    start = (plane if plane == BIAS_ROW else first_row + plane) * shape.width + octet
    for column in range(OCTET):
        cuda.atomic.add(table, start + column * shape.octets, sums[column])
        sums[column] = 0


def sum_rows_kernel(shape: Geometry) -> Any:
    """Each few lanes walk a run of a tile's entries, and add to a row only as they leave it.

    Adding each perspective to each of its rows would take some twenty times the atomic operations.
    """

    def sum_rows(
        slot: int, live: Array, entries: Array, tile_headers: Array, gradients: Array, table: Array
    ) -> None:
        sums = cuda.local.array(OCTET, np.int32)
        block, thread = cuda.blockIdx.x, cuda.threadIdx.x
        tile = slot * shape.tiles + block // (shape.slices * shape.splits)
        octet = block % shape.slices * shape.slice_lanes + thread % shape.slice_lanes
        if live[slot] == 0 or octet >= shape.octets:
            return
        runs_in_block = shape.tile // shape.slice_lanes
        run = block // shape.slices % shape.splits * runs_in_block + thread // shape.slice_lanes
        fours, first_row = tile_headers[2 * tile] >> 2, tile_headers[2 * tile + 1]
        length = max((fours - 1) // (runs_in_block * shape.splits) + 1, 4)
        for column in range(OCTET):
            sums[column] = 0
        plane = 0
        for number in range(run * length, min((run + 1) * length, fours)):
            four = load_four(entries, tile * shape.tile_entries + 4 * number)
            if plane and four[0] >> PLANE_BIT != plane:
                _flush(shape, sums, plane, first_row, octet, table)
            plane = four[0] >> PLANE_BIT & 1023
            for entry in four:
                perspective = entry & (1 << PLANE_BIT) - 1
                add_octet(sums, 0, gradients, perspective * (shape.width // 2) + 4 * octet)
        if plane:
            _flush(shape, sums, plane, first_row, octet, table)

    return kernel(sum_rows, shape.tile)


def dense_work(layout: Layout, shape: Geometry) -> Array:
    """For each input of each layer and each four outputs: where to read, and where to add.

    The eight columns: input, first delta, two unused, and four parameters (-1 for none).
    """
    work, first_input, constant = [], 0, 2 * shape.width + shape.tail_units
    for layer, first_delta in zip(layout.layers, shape.units_at, strict=False):
        numbers = np.arange(layout.dense_size)
        parameters = np.column_stack([layer.weights(numbers), layer.biases(numbers)])
        parameters = np.pad(parameters, ((0, -layer.outputs % 4), (0, 0)), constant_values=-1)
        items = np.zeros((len(parameters) // 4, layer.inputs + 1, 8), np.int32)
        items[..., 0] = [*range(first_input, first_input + layer.inputs), constant]
        items[..., 1] = first_delta + 4 * np.arange(len(items))[:, None]
        items[..., 4:] = parameters.reshape(len(items), 4, -1).swapaxes(1, 2)
        work.append(items.reshape(-1, 8))
        first_input += layer.inputs
    return np.concatenate(work)


def sum_dense_kernel(shape: Geometry, span: int) -> Any:
    """A thread for each item of `dense_work` and each `span` positions."""

    def sum_dense(
        slot: int, live: Array, work: Array, inputs: Array, deltas: Array, dense: Array
    ) -> None:
        sums = cuda.local.array(4, np.float32)
        item = cuda.blockIdx.x * shape.block + cuda.threadIdx.x
        if live[slot] == 0 or 8 * item >= len(work):
            return
        sources, parameters = load_four(work, 8 * item), load_four(work, 8 * item + 4)
        for output in range(4):
            sums[output] = ZERO
        for offset in range(span):
            position = cuda.blockIdx.y * span + offset
            steps = np.int32(inputs[position * shape.input_stride + (sources[0] & 0xFFFF)])
            value = Float(steps if shape.last else np.int32(steps * steps))
            four = load_four(deltas, position * shape.delta_stride + sources[1])
            for output in range(4):
                sums[output] += value * four[output]
        unit = DENSE_GRADIENT_SCALE / Float(shape.one if shape.last else shape.one * shape.one)
        for output in range(4):
            if parameters[output] >= 0:
                cuda.atomic.add(dense, parameters[output], np.int64(sums[output] * unit))

    return kernel(sum_dense, shape.block)
