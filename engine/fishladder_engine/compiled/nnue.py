"""The integer net: accumulators kept up to date move by move, and the dense layers on top."""

from typing import Annotated

import numpy as np

from fishladder_engine import features
from fishladder_engine.arch import MAX_OUTPUT_BUCKETS, MAX_WIDTH, PLANES
from fishladder_engine.compiled.position import (
    CASTLING,
    EMPTY,
    EN_PASSANT,
    Position,
    flag_of,
    king_square,
    mover,
    occupancy,
    origin_of,
    piece_on,
    target_of,
)
from fishladder_engine.netfile import (
    CENTIPAWNS_PER_LOGIT,
    DENSE_SCALE,
    DENSE_SHIFT,
    PLAIN_ONE,
    TAIL_DIVISOR,
    TAIL_ONE,
    TAIL_PAWN,
)
from fishladder_engine.toolkit.bits import divide, int16s_at, popcount, shift_right, squares
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_engine.toolkit.records import Array
from fishladder_engine.toolkit.vectors import (
    SHORTS,
    WORDS,
    clamp,
    dot4,
    ints,
    load,
    madd,
    nonzero_groups,
    store,
    total,
)

feature_plane = inline(features.feature_plane)
LAYER_OUTPUTS = 32  # Every layer of a tail is padded to this.
SPARSE_FROM = 512  # With fewer inputs, skipping zeros costs more in missed branches than it saves.
BLANK_ROW = 0  # A pawn on a1. It is kept zero, and stands in for a piece that is not taken.


class Accumulator:
    values: Annotated[Array, np.int16, MAX_WIDTH]


class Accumulators:
    sides: Annotated[Array, Accumulator, 2]


Change = tuple[int, int, int, int]  # An accumulator's address, a row to add and two to subtract.


class Remembered:
    """The last accumulator built for one king bucket, and the pieces that it stands for."""

    accumulator: Accumulator
    pieces: Annotated[Array, np.int64, 12]


class Layer:
    inputs: int
    biases: Annotated[Array, np.int32, LAYER_OUTPUTS]
    weights: Annotated[Array, np.int8, 2 * MAX_WIDTH * LAYER_OUTPUTS]  # [input / 4][output][4]


class Network:
    rows: int  # The address of int16 [bucket][plane][width].
    width: int
    tail_layers: int  # With the output layer; 0 if there is no tail.
    bucket_starts: Annotated[Array, np.int64, 33]  # The first output, by the number of pieces.
    views: Annotated[Array, np.int32, 128]
    bias: Accumulator
    output_biases: Annotated[Array, np.int32, 4 * MAX_OUTPUT_BUCKETS]
    output_weights: Annotated[Array, np.int16, 4 * MAX_OUTPUT_BUCKETS * 2 * MAX_WIDTH]
    layers: Annotated[Array, Layer, 3]
    activations: Annotated[Array, np.int8, 2 * MAX_WIDTH]
    sums: Annotated[Array, np.int32, LAYER_OUTPUTS]
    remembered: Annotated[Array, Remembered, 2, 64]


@inline
def _view(net: Network, position: Position, side: int) -> int:
    return int(net.views[64 * side + king_square(position, side)] & 0xFFF)


@inline
def _row(net: Network, view: int, side: int, piece: int, square: int) -> int:
    return ((view >> 6) * PLANES + feature_plane(piece, square, side, view & 63)) * net.width


@inline
def _change(net: Network, old: Accumulator, new: Accumulator, add: int, sub: int) -> None:
    rows = int16s_at(net.rows)
    for i in range(0, net.width, SHORTS):
        store(new.values, i, load(old.values, i) + load(rows, add + i) - load(rows, sub + i))


@inline
def _copy(net: Network, old: Accumulator, new: Accumulator) -> None:
    _change(net, old, new, BLANK_ROW, BLANK_ROW)


@jit
def refresh(net: Network, position: Position, side: int, result: Accumulator) -> None:
    """Build one side's accumulator from the last one of its king bucket, or afresh if cheaper."""
    view = _view(net, position, side)
    mirrored = (view ^ net.views[64 * side]) & 1  # Only mirrored inputs have at most 32 buckets.
    last = net.remembered[side, view >> 6 | mirrored << 5]
    changes = known = 0
    for piece in range(EMPTY):
        known |= last.pieces[piece]
        now = position.kinds[piece >> 1] & position.sides[piece & 1]
        changes += popcount(now ^ last.pieces[piece])
    if not known or changes > popcount(occupancy(position)):
        _copy(net, net.bias, last.accumulator)
        last.pieces[:] = 0
    for piece in range(EMPTY):
        now = position.kinds[piece >> 1] & position.sides[piece & 1]
        for square in squares(now ^ last.pieces[piece]):
            row = _row(net, view, side, piece, square)
            add, sub = (row, BLANK_ROW) if now >> square & 1 else (BLANK_ROW, row)
            _change(net, last.accumulator, last.accumulator, add, sub)
        last.pieces[piece] = now
    _copy(net, last.accumulator, result)


@inline
def recompute(net: Network, position: Position, side: int, result: Accumulator) -> None:
    """Sum the rows of all the pieces, as an engine without incremental updates must."""
    view, rows = _view(net, position, side), int16s_at(net.rows)
    _copy(net, net.bias, result)
    for square in squares(occupancy(position)):
        row = _row(net, view, side, piece_on(position, square), square)
        for i in range(0, net.width, SHORTS):
            store(result.values, i, load(result.values, i) + load(rows, row + i))


@jit
def _tail_output(net: Network, output: int) -> int:
    for number in range(net.tail_layers):
        layer = net.layers[number]
        low, high = load(layer.biases, 0), load(layer.biases, WORDS)
        next_low = next_high = ints(0)  # Two pairs of sums take turns, to hide the latency.
        for start in range(0, layer.inputs, 256):
            end = min(start + 256, layer.inputs)
            groups = shift_right(-1, 64 - (end - start >> 2))  # A bit for each four inputs.
            if layer.inputs >= SPARSE_FROM:
                groups = 0
                for i in range(start, end, 64):
                    groups |= nonzero_groups(load(net.activations, i)) << (i - start >> 2)
            for group in squares(groups):
                first = start + 4 * group
                weights = first * LAYER_OUTPUTS
                low = dot4(low, net.activations, first, load(layer.weights, weights))
                high = dot4(high, net.activations, first, load(layer.weights, weights + 64))
                low, high, next_low, next_high = next_low, next_high, low, high
        low, high = low + next_low, high + next_high
        store(net.activations, 0, clamp(low >> DENSE_SHIFT, 0, TAIL_ONE))
        store(net.activations, WORDS, clamp(high >> DENSE_SHIFT, 0, TAIL_ONE))
        store(net.sums, 0, low)
        store(net.sums, WORDS, high)
    return divide(divide(net.sums[output], TAIL_DIVISOR) * 100, TAIL_PAWN)


@inline
def _first_output(net: Network, position: Position) -> int:
    return int(net.bucket_starts[popcount(occupancy(position))])


@inline
def _unchanged(accumulator: Accumulator) -> Change:
    return accumulator.values.ctypes.data, BLANK_ROW, BLANK_ROW, BLANK_ROW


@inline
def _output(
    net: Network, side: int, output: int, current: Accumulators, ours: Change, theirs: Change
) -> int:
    """Apply both changes and run the dense layers, in one pass while the sums are in registers."""
    rows, width, our_sums, their_sums = int16s_at(net.rows), net.width, ints(0), ints(0)
    our_new, their_new = current.sides[side], current.sides[side ^ 1]
    weights, has_tail = 2 * width * output, net.tail_layers != 0
    for i in range(0, width, SHORTS):
        us = load(int16s_at(ours[0]), i) + load(rows, ours[1] + i)
        us = us - load(rows, ours[2] + i) - load(rows, ours[3] + i)
        them = load(int16s_at(theirs[0]), i) + load(rows, theirs[1] + i)
        them = them - load(rows, theirs[2] + i) - load(rows, theirs[3] + i)
        store(our_new.values, i, us)
        store(their_new.values, i, them)
        if has_tail:
            store(net.activations, i, clamp(us, 0, TAIL_ONE))
            store(net.activations, width + i, clamp(them, 0, TAIL_ONE))
        else:  # Squared clipped ReLU. An activation times an int8 weight still fits 16 bits.
            us, them = clamp(us, 0, PLAIN_ONE), clamp(them, 0, PLAIN_ONE)
            our_sums += madd(us * load(net.output_weights, weights + i), us)
            their_sums += madd(them * load(net.output_weights, weights + width + i), them)
    if has_tail:
        return _tail_output(net, output)
    result = total(our_sums + their_sums) + net.output_biases[output]
    return divide(result * CENTIPAWNS_PER_LOGIT, PLAIN_ONE**2 * DENSE_SCALE)


@jit
def net_output(net: Network, position: Position, current: Accumulators, head: int) -> int:
    """Centipawns for the side to move (head 0), or a win/draw/loss logit on the same scale."""
    ours = _unchanged(current.sides[mover(position)])
    theirs = _unchanged(current.sides[mover(position) ^ 1])
    return _output(net, mover(position), _first_output(net, position) + head, current, ours, theirs)


@inline
def _change_for(
    net: Network,
    before: Position,
    move: int,
    after: Position,
    side: int,
    old: Accumulators,
    new: Accumulators,
) -> Change:
    origin, target, view = origin_of(move), target_of(move), _view(net, after, side)
    if not move:
        return _unchanged(old.sides[side])
    if view != _view(net, before, side) or flag_of(move) == CASTLING:
        refresh(net, after, side, new.sides[side])
        return _unchanged(new.sides[side])
    taken_on = target ^ 8 * (flag_of(move) == EN_PASSANT)
    victim = piece_on(before, taken_on)
    return (
        old.sides[side].values.ctypes.data,
        _row(net, view, side, piece_on(after, target), target),
        _row(net, view, side, piece_on(before, origin), origin),
        _row(net, view, side, victim, taken_on) if victim != EMPTY else BLANK_ROW,
    )


@inline
def advance(
    net: Network, before: Position, move: int, after: Position, old: Accumulators, new: Accumulators
) -> int:
    """Carry both accumulators over a move or a pass, and return the new position's score."""
    ours = _change_for(net, before, move, after, mover(after), old, new)
    theirs = _change_for(net, before, move, after, mover(after) ^ 1, old, new)
    return _output(net, mover(after), _first_output(net, after), new, ours, theirs)


@inline
def keeps_views(net: Network, position: Position, move: int) -> bool:
    """Whether a move shifts just one piece, and leaves its king's bucket and flip as they are."""
    side = mover(position)
    if origin_of(move) != king_square(position, side):
        return True
    arrives_with = net.views[64 * side + target_of(move)]
    return bool(flag_of(move) != CASTLING and arrives_with == _view(net, position, side))


@inline
def _shift(net: Network, position: Position, move: int, side: int, old: Accumulators) -> Change:
    view, piece = _view(net, position, side), piece_on(position, origin_of(move))
    added = _row(net, view, side, piece, target_of(move))
    removed = _row(net, view, side, piece, origin_of(move))
    return old.sides[side].values.ctypes.data, added, removed, BLANK_ROW


@inline
def score_after(
    net: Network, position: Position, move: int, old: Accumulators, scratch: Accumulators
) -> int:
    """The other side's score after a quiet move that `keeps_views`, without making it."""
    side = mover(position) ^ 1
    ours = _shift(net, position, move, side, old)
    theirs = _shift(net, position, move, side ^ 1, old)
    return _output(net, side, _first_output(net, position), scratch, ours, theirs)
