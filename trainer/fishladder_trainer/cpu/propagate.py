"""One sample, forwards through the quantised net and backwards with straight-through gradients."""

from fishladder_engine import features
from fishladder_engine.arch import PLANES
from fishladder_engine.toolkit.bits import (
    floats_at,
    int16s_at,
    int64s_at,
    popcount,
    squares,
)
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_engine.toolkit.vectors import (
    SHORTS,
    WORDS,
    clamp,
    floats,
    load,
    load_floats,
    rounded,
    store,
    total,
    where_between,
)
from fishladder_trainer import rules
from fishladder_trainer.cpu.row_sums import note_uses
from fishladder_trainer.cpu.state import Model, Scratch, Task
from fishladder_trainer.layout import BIAS_ROW, SHARED_ROWS
from fishladder_trainer.rules import (
    GRADIENT_LIMIT,
    GRADIENT_SCALE,
    MAY_MIRROR_BIT,
    SAMPLE_WORDS,
    TIE_BREAK,
    TURN_BIT,
    Float,
)

feature_plane, output_bucket = inline(features.feature_plane), inline(features.output_bucket)
view_slot, piece_code = inline(rules.view_slot), inline(rules.piece_code)
score_loss, outcome_loss = inline(rules.score_loss), inline(rules.outcome_loss)


@inline
def _decode(
    model: Model, scratch: Scratch, occupancy: int, low: int, high: int, fields: int, mirrored: int
) -> None:
    mover, count = fields >> TURN_BIT & 1, 0
    ours = model.views[view_slot(fields, mirrored, mover)]
    theirs = model.views[view_slot(fields, mirrored, mover ^ 1)]
    for seat, view in enumerate((ours, theirs)):
        scratch.bucket_rows[seat] = (
            SHARED_ROWS + (view >> 6) * PLANES if model.king_buckets > 1 else 0
        )
    for number, square in enumerate(squares(occupancy)):
        piece = piece_code(low, high, number)
        scratch.planes[0, count & 31] = feature_plane(piece, square ^ mirrored, mover, ours & 63)
        scratch.planes[1, count & 31] = feature_plane(
            piece, square ^ mirrored, mover ^ 1, theirs & 63
        )
        count += piece << 6 < model.planes
    scratch.piece_count = count


@inline
def _accumulate(model: Model, scratch: Scratch) -> None:
    table, width = int16s_at(model.table.rounded_at), model.width
    for i in range(0, width, SHORTS):
        ours = theirs = load(table, BIAS_ROW * width + i)
        for part in range(1 + (model.king_buckets > 1)):
            our_start = part * scratch.bucket_rows[0] * width + i
            their_start = part * scratch.bucket_rows[1] * width + i
            for number in range(scratch.piece_count):
                ours += load(table, our_start + scratch.planes[0, number] * width)
                theirs += load(table, their_start + scratch.planes[1, number] * width)
        store(scratch.sums, i, clamp(ours, 0, model.one))
        store(scratch.sums, width + i, clamp(theirs, 0, model.one))
    for i in range(0, 2 * width, WORDS):
        active = load_floats(scratch.sums, i) * (1 / model.one)
        store(scratch.units, i, active * active if model.layer_count == 1 else active)


@inline
def _first_output(model: Model, number: int, bucket: int) -> int:
    return int(bucket * model.layers[number].outputs) if number == model.layer_count - 1 else 0


@inline
def _forward(model: Model, scratch: Scratch, bucket: int) -> None:
    dense, units = floats_at(model.dense.rounded_at), scratch.units
    for number in range(model.layer_count):
        layer, first = model.layers[number], _first_output(model, number, bucket)
        start, end = layer.first_input, layer.first_input + layer.inputs
        for output in range(layer.outputs):
            row = layer.weights + (first + output) * layer.inputs - start
            sums, others = floats(0), floats(0)  # Two chains hide the adder's latency.
            for i in range(start, end, WORDS):
                sums, others = others, sums + load(units, i) * load(dense, row + i)
            units[end + output] = total(sums + others) + dense[layer.biases + first + output]
        if number < model.layer_count - 1:
            for i in range(end, end + layer.outputs, WORDS):
                steps = clamp(rounded(load(units, i) * model.one + TIE_BREAK), 0, model.one)
                store(units, i, steps * (1 / model.one))


@inline
def _backward(model: Model, scratch: Scratch, bucket: int, chunk: int, place: int) -> None:
    dense, units, slopes = floats_at(model.dense.rounded_at), scratch.units, scratch.slopes
    gradient = floats_at(model.dense.gradients_at + 4 * chunk * model.dense.size)
    for number in range(model.layer_count - 1, -1, -1):
        layer, first = model.layers[number], _first_output(model, number, bucket)
        start, end = layer.first_input, layer.first_input + layer.inputs
        for i in range(start, end, WORDS):
            store(slopes, i, floats(0))
        for output in range(layer.outputs):
            slope = slopes[end + output]
            if slope == 0:
                continue
            row = layer.weights + (first + output) * layer.inputs - start
            gradient[layer.biases + first + output] += slope
            for i in range(start, end, WORDS):
                store(slopes, i, load(slopes, i) + load(dense, row + i) * slope)
                store(gradient, row + i, load(gradient, row + i) + load(units, i) * slope)
        for i in range(start, end, WORDS):
            store(slopes, i, where_between(load(units, i), 0, 1 - 0.5 / model.one, load(slopes, i)))
    at = 2 * place * model.width
    for i in range(0, 2 * model.width, WORDS):
        scaled = load(slopes, i) * GRADIENT_SCALE
        if model.layer_count == 1:
            scaled = scaled * load_floats(scratch.sums, i) * (2 / model.one)
        scaled = rounded(clamp(scaled, -GRADIENT_LIMIT, GRADIENT_LIMIT))
        store(scratch.user_gradients, at + i, scaled)


@jit
def propagate(model: Model, task: Task, scratch: Scratch, chunk: int, place: int) -> Float:
    """Returns the loss. The outputs stay in `scratch.units`, after the last layer's inputs."""
    drawn = scratch.drawn[place]
    sample = int64s_at(task.samples_at + 8 * SAMPLE_WORDS * (drawn >> 1))
    fields = sample[3]
    mirrored = 7 * (drawn & fields >> MAY_MIRROR_BIT & 1)
    _decode(model, scratch, sample[0], sample[1], sample[2], fields, mirrored)
    bucket = output_bucket(popcount(sample[0]), model.output_buckets)
    _accumulate(model, scratch)
    _forward(model, scratch, bucket)

    last, units, slopes = model.layers[model.layer_count - 1], scratch.units, scratch.slopes
    at = last.first_input + last.inputs
    loss, slopes[at] = score_loss(units[at], fields)
    if last.outputs > 1:
        entropy, slopes[at + 1], slopes[at + 2], slopes[at + 3] = outcome_loss(
            units[at + 1], units[at + 2], units[at + 3], fields, model.wdl_weight
        )
        loss += entropy
    if task.rates_at:
        _backward(model, scratch, bucket, chunk, place)
        for seat in range(2):
            note_uses(scratch, seat, 2 * place + seat)
    return loss
