"""Kernels that sum a batch's gradients. The sums are integers, so their order changes nothing."""

from typing import Any

import numpy as np
from numba import cuda

from fishladder_engine.toolkit.records import Array
from fishladder_trainer.cuda.batches import PLANE_BIT
from fishladder_trainer.cuda.geometry import OCTET, Geometry
from fishladder_trainer.cuda.lanes import device_function, load_four
from fishladder_trainer.cuda.packing import high_half, input_columns, low_half
from fishladder_trainer.cuda.runtime import kernel
from fishladder_trainer.layout import BIAS_ROW, Layout
from fishladder_trainer.rules import ZERO, Float

DENSE_GRADIENT_SCALE = Float(2**32)
AT_ONCE = 8  # Positions whose reads overlap.


@device_function
def _flush(
    shape: Geometry, sums: Array, plane: int, first_row: int, octet: int, table: Array
) -> None:
    start = (plane if plane == BIAS_ROW else first_row + plane) * shape.width + octet
    start &= 0x7FFFFFFF  # Tells the compiler that no index is negative.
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
        sums, words = cuda.local.array(OCTET, np.int32), cuda.local.array(4, np.int32)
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
        plane, first = 0, tile * shape.tile_entries + 4 * min(run * length, fours)
        # Entries are read two turns before they are needed. The list has room past its end.
        coming, later = load_four(entries, first), load_four(entries, first + 4)
        for number in range(min(length, fours - run * length)):
            four, coming, later = coming, later, load_four(entries, first + 4 * number + 8)
            for word in range(4):
                words[word] = 0
            for entry in four:  # Four gradients of 14 bits cannot overflow half a word.
                perspective = entry & (1 << PLANE_BIT) - 1
                read = load_four(gradients, perspective * (shape.width // 2) + 4 * octet)
                for word in range(4):
                    words[word] += read[word]
            if plane and four[0] >> PLANE_BIT != plane:
                _flush(shape, sums, plane, first_row, octet, table)
            plane = four[0] >> PLANE_BIT & 1023
            for word in range(4):
                sums[2 * word] += low_half(words[word])
                sums[2 * word + 1] += high_half(words[word])
        if plane:
            _flush(shape, sums, plane, first_row, octet, table)

    return kernel(sum_rows, shape.tile)


def dense_work(layout: Layout, shape: Geometry) -> Array:
    """For each four inputs of a layer and each four of its outputs: what to read, and where to add.

    The eight columns: the inputs' word, the first delta, the step between the inputs' parameters,
    the number of inputs, and each output's first parameter (-1 for none).
    """
    work, numbers, word = [], np.arange(layout.dense_size), 0
    constant = (2 * shape.width + shape.tail_units) // 4
    for layer, first_delta in zip(layout.layers, shape.units_at, strict=False):
        fours = np.arange(layer.inputs).reshape(-1, 4) if word else input_columns(shape.width)
        firsts = np.column_stack([layer.weights(numbers)[:, fours[:, 0]], layer.biases(numbers)])
        firsts = np.pad(firsts, ((0, -layer.outputs % 4), (0, 0)), constant_values=-1)
        items = np.zeros((len(firsts) // 4, len(fours) + 1, 8), np.int32)
        items[..., 0] = [*range(word, word + len(fours)), constant]
        items[..., 1] = first_delta + 4 * np.arange(len(items))[:, None]
        items[..., 2], items[..., 3] = fours[0, 1], [4] * len(fours) + [1]
        items[..., 4:] = firsts.reshape(len(items), 4, -1).swapaxes(1, 2)
        work.append(items.reshape(-1, 8))
        word += len(fours)
    return np.concatenate(work)


def sum_dense_kernel(shape: Geometry, items: int, span: int) -> Any:
    """A thread for each item of `dense_work` and each `span` positions."""
    outputs = min(shape.tail_units + shape.output_buckets * shape.outputs[shape.last], 4)

    def sum_dense(
        slot: int, live: Array, work: Array, inputs: Array, deltas: Array, dense: Array
    ) -> None:
        sums, words = cuda.local.array((4, 4), np.float32), cuda.local.array(AT_ONCE, np.int32)
        slopes = cuda.local.array((AT_ONCE, 4), np.float32)
        thread = cuda.grid(1) & 0xFFFFFF
        item, start = thread % items, thread // items * span
        if live[slot] == 0 or start >= shape.batch:
            return
        word, first_delta, step, count = load_four(work, 8 * item)
        for output in range(outputs):
            for number in range(4):
                sums[output, number] = ZERO
        for turn in range(span // AT_ONCE):
            for offset in range(AT_ONCE):
                position = start + turn * AT_ONCE + offset & 0xFFFF
                words[offset] = inputs[position * shape.input_words + (word & 0xFFFF)]
                four = load_four(deltas, position * shape.delta_stride + first_delta)
                for output in range(outputs):
                    slopes[offset, output] = four[output]
            for offset in range(AT_ONCE):
                for number in range(4):
                    value = Float(np.int32(words[offset] >> 8 * number & 0xFF))
                    for output in range(outputs):
                        sums[output, number] += (value if shape.last else value * value) * slopes[
                            offset, output
                        ]
        unit = DENSE_GRADIENT_SCALE / Float(shape.one if shape.last else shape.one * shape.one)
        firsts = load_four(work, 8 * item + 4)
        for output in range(outputs):
            for number in range(4):
                if firsts[output] >= 0 and number < count:
                    fixed = np.int64(sums[output, number] * unit)
                    cuda.atomic.add(dense, firsts[output] + number * step, fixed)

    return kernel(sum_dense, shape.block)
