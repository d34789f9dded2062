"""The fused kernel: sparse forward pass, dense layers, loss, and back to the accumulators."""

from typing import Any

import numpy as np
from numba import cuda

from fishladder_engine import features
from fishladder_engine.toolkit.records import Array
from fishladder_trainer import rules
from fishladder_trainer.cuda.batches import first_row, view_of
from fishladder_trainer.cuda.geometry import LIST_WORDS, OCTET, Geometry
from fishladder_trainer.cuda.lanes import (
    device_function,
    group_sum,
    load_four,
    nearest,
    store_four,
    sync_group,
)
from fishladder_trainer.cuda.packing import high_half, low_half
from fishladder_trainer.cuda.runtime import kernel
from fishladder_trainer.layout import BIAS_ROW
from fishladder_trainer.rules import (
    GRADIENT_LIMIT,
    GRADIENT_SCALE,
    SAMPLE_WORDS,
    TIE_BREAK,
    ZERO,
    Float,
)

output_bucket = device_function(features.output_bucket)
score_loss, outcome_loss = device_function(rules.score_loss), device_function(rules.outcome_loss)


# A lane holds `2 * parts * OCTET` activations: for each part, an octet of each side.
@device_function
def _octet(shape: Geometry, lane: int, part: int) -> int:
    """Where the lanes outnumber the octets, the spare ones repeat the last and are ignored."""
    return min(lane + part * shape.group, shape.octets - 1)


@device_function
def _is_held(shape: Geometry, lane: int, part: int) -> bool:
    return lane + part * shape.group < shape.octets


@device_function
def _four_at(shape: Geometry, lane: int, four: int) -> int:
    """Which of `packing.input_columns` a lane's n-th four activations are."""
    octet: int = _octet(shape, lane, four >> 2)
    return (four & 3) * shape.octets + octet


@device_function
def _add_row(shape: Geometry, lane: int, table: Array, row: int, seat: int, sums: Array) -> None:
    for part in range(shape.parts):
        four = load_four(table, row * (shape.width // 2) + 4 * _octet(shape, lane, part))
        for word in range(4):
            sums[4 * (2 * part + seat) + word] += four[word]


@device_function
def _accumulate(
    shape: Geometry, lane: int, listed: Array, pieces: int, fields: int, table: Array, sums: Array
) -> None:
    for word in range(shape.parts * OCTET):
        sums[word] = 0
    for seat in range(2):
        _add_row(shape, lane, table, BIAS_ROW, seat, sums)
    for quad in range(pieces + 3 >> 2):  # Eight rows at a time, so that their reads overlap.
        for seat in range(2):
            start = first_row(shape, view_of(fields, seat) >> 6)
            for number in range(4):
                pair = listed[seat * LIST_WORDS + 2 * (quad & 7) + (number >> 1)]
                _add_row(shape, lane, table, start + (pair >> 16 * (number & 1) & 1023), seat, sums)


@device_function
def _activate(
    shape: Geometry, lane: int, sums: Array, active: Array, inputs: Array, at: int
) -> None:
    for four in range(4 * shape.parts):
        packed = np.int32(0)
        for number in range(4):
            word = sums[2 * four + (number >> 1)]
            total = high_half(word) if number & 1 else low_half(word)
            steps = np.int32(min(max(total, np.int32(0)), np.int32(shape.one)))
            packed = np.int32(packed | steps << 8 * number)
            is_held = _is_held(shape, lane, four >> 2)
            active[4 * four + number] = Float(steps) * Float(1 / shape.one) if is_held else ZERO
        inputs[at + _four_at(shape, lane, four)] = packed


@device_function
def _weights_of(shape: Geometry, layer: int, bucket: int, output: int) -> tuple[int, int]:
    """Where an output's weights start, and where its bias is."""
    output += bucket * shape.outputs[layer] if layer == shape.last else 0
    output &= 63  # Tells the compiler that no index is negative.
    return shape.weights_at[layer] + output * shape.inputs[layer], shape.biases_at[layer] + output


@device_function
def _finish_unit(shape: Geometry, layer: int, total: Float) -> Float:
    if layer == shape.last:
        return total
    steps = min(max(nearest(total * Float(shape.one) + TIE_BREAK), 0), shape.one)
    return Float(steps) * Float(1 / shape.one)


@device_function
def _forward(
    shape: Geometry, lane: int, bucket: int, dense: Array, active: Array, units: Array
) -> None:
    for output in range(shape.outputs[0]):
        row, bias = _weights_of(shape, 0, bucket, output)
        partial = ZERO
        for four in range(4 * shape.parts):
            weights = load_four(dense, row + 4 * _four_at(shape, lane, four))
            for number in range(4):
                value = active[4 * four + number]
                partial += (value if shape.last else value * value) * weights[number]
        units[output] = _finish_unit(shape, 0, group_sum(partial, shape.group) + dense[bias])
    for layer in range(1, shape.last + 1):
        sync_group()
        for output in range(shape.outputs[layer]):
            row, bias = _weights_of(shape, layer, bucket, output)
            partial = ZERO
            for unit in range(lane, shape.inputs[layer], shape.group):
                partial += units[shape.units_at[layer - 1] + unit] * dense[row + unit]
            total = group_sum(partial, shape.group) + dense[bias]
            units[shape.units_at[layer] + output] = _finish_unit(shape, layer, total)
    sync_group()


@device_function
def _is_linear(shape: Geometry, activation: Float) -> bool:
    return bool((activation > ZERO) & (activation < Float(1 - 0.5 / shape.one)))


@device_function
def _backward(
    shape: Geometry, lane: int, bucket: int, dense: Array, units: Array, slopes: Array, back: Array
) -> None:
    for layer in range(shape.last, 0, -1):
        sync_group()
        for unit in range(lane, shape.inputs[layer], shape.group):
            slope, at = ZERO, shape.units_at[layer - 1] + unit
            for output in range(shape.outputs[layer]):
                row, _ = _weights_of(shape, layer, bucket, output)
                slope += slopes[shape.units_at[layer] + output] * dense[row + unit]
            slopes[at] = slope if _is_linear(shape, units[at]) else ZERO
    sync_group()
    for held in range(2 * shape.parts * OCTET):
        back[held] = ZERO
    for output in range(shape.outputs[0]):
        slope = slopes[output]
        if slope != ZERO:
            row, _ = _weights_of(shape, 0, bucket, output)
            for four in range(4 * shape.parts):
                weights = load_four(dense, row + 4 * _four_at(shape, lane, four))
                for number in range(4):
                    back[4 * four + number] += slope * weights[number]


@device_function
def _fixed_pair(shape: Geometry, active: Array, back: Array, held: int) -> int:
    """The gradients of two accumulator columns, in one word."""
    word = np.int64(0)
    for half in range(2):
        value, scaled = active[held + half], back[held + half] * GRADIENT_SCALE
        scaled = scaled if shape.last else scaled * (value + value)
        fixed = nearest(min(max(scaled, -GRADIENT_LIMIT), GRADIENT_LIMIT))
        word += (fixed if _is_linear(shape, value) else 0) << 16 * half
    return int(word)


@device_function
def _keep_for_dense_gradient(
    shape: Geometry,
    lane: int,
    bucket: int,
    position: int,
    units: Array,
    slopes: Array,
    inputs: Array,
    deltas: Array,
) -> None:
    for four in range(lane, shape.tail_units // 4, shape.group):
        packed = 0
        for number in range(4):
            packed |= nearest(units[4 * four + number] * Float(shape.one)) << 8 * number
        inputs[position * shape.input_words + shape.width // 2 + four] = packed
    outputs = shape.outputs[shape.last]
    for unit in range(lane, shape.delta_stride, shape.group):
        source = unit if unit < shape.tail_units else unit - bucket * outputs
        is_used = unit < shape.tail_units or 0 <= source - shape.tail_units < outputs
        deltas[position * shape.delta_stride + unit] = slopes[source] if is_used else ZERO


def propagate_kernel(shape: Geometry) -> Any:
    held_count, unit_count = 2 * shape.parts * OCTET, shape.tail_units + 5  # Odd, to spread banks.
    seats, word_count, list_stride = shape.block // shape.group, held_count // 2, 2 * LIST_WORDS + 2

    def propagate(
        slot: int,
        live: Array,
        drawn: Array,
        plane_lists: Array,
        table: Array,
        dense: Array,
        wdl_weight: Float,
        inputs: Array,
        deltas: Array,
        gradients: Array,
        losses: Array,
    ) -> None:
        all_units = cuda.shared.array((seats, unit_count), np.float32)
        all_slopes = cuda.shared.array((seats, unit_count), np.float32)
        all_lists = cuda.shared.array((seats, list_stride), np.int32)
        sums = cuda.local.array(word_count, np.int32)
        active = cuda.local.array(held_count, np.float32)
        back = cuda.local.array(held_count, np.float32)
        if live[slot] == 0:
            return
        seat, lane = cuda.threadIdx.x // shape.group, cuda.threadIdx.x % shape.group
        position, units, slopes = cuda.blockIdx.x * seats + seat, all_units[seat], all_slopes[seat]
        at, listed = (slot & 0xFF) * shape.batch + position, all_lists[seat]
        for word in range(lane, 2 * LIST_WORDS, shape.group):
            listed[word] = plane_lists[2 * LIST_WORDS * at + word]
        pieces, fields = np.int64(cuda.popc(drawn[SAMPLE_WORDS * at])), drawn[SAMPLE_WORDS * at + 3]
        bucket = output_bucket(pieces, shape.output_buckets) if shape.output_buckets > 1 else 0

        sync_group()
        _accumulate(shape, lane, listed, pieces, fields, table, sums)
        _activate(shape, lane, sums, active, inputs, position * shape.input_words)
        _forward(shape, lane, bucket, dense, active, units)

        if lane == 0:
            first, weight = shape.tail_units, Float(position < live[slot])
            loss, slope = score_loss(units[first], fields)
            slopes[first] = slope * weight
            if shape.outputs[shape.last] > 1:
                logits = units[first + 1], units[first + 2], units[first + 3]
                entropy, slopes[first + 1], slopes[first + 2], slopes[first + 3] = outcome_loss(
                    logits[0], logits[1], logits[2], fields, wdl_weight * weight
                )
                loss += entropy
            losses[position] += loss * weight

        _backward(shape, lane, bucket, dense, units, slopes, back)
        _keep_for_dense_gradient(shape, lane, bucket, position, units, slopes, inputs, deltas)
        for run in range(2 * shape.parts):
            if _is_held(shape, lane, run >> 1):
                store_four(
                    gradients,
                    (2 * position + (run & 1)) * (shape.width // 2)
                    + 4 * _octet(shape, lane, run >> 1),
                    _fixed_pair(shape, active, back, OCTET * run),
                    _fixed_pair(shape, active, back, OCTET * run + 2),
                    _fixed_pair(shape, active, back, OCTET * run + 4),
                    _fixed_pair(shape, active, back, OCTET * run + 6),
                )

    return kernel(propagate, shape.block)
