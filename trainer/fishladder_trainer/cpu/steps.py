"""One thread's share of training steps: chunks of each batch, then its rows of the update."""

import numpy as np

from fishladder_engine.arch import PLANES
from fishladder_engine.toolkit.bits import (
    atomic_add,
    atomic_read,
    floats_at,
    int8s_at,
    int16s_at,
    int32s_at,
    int64s_at,
    prefetch,
    yield_core,
)
from fishladder_engine.toolkit.jit import entry, inline, jit
from fishladder_engine.toolkit.vectors import WORDS, floats, ints, load, store
from fishladder_trainer import rules
from fishladder_trainer.cpu.propagate import propagate
from fishladder_trainer.cpu.row_sums import sum_rows
from fishladder_trainer.cpu.state import CHUNK, Model, Scratch, Task
from fishladder_trainer.devices import NO_SHUFFLE
from fishladder_trainer.layout import BIAS_ROW, SHARED_ROWS
from fishladder_trainer.rules import GRADIENT_SCALE, INPUT_LIMIT, SAMPLE_WORDS, STEP_NUMBERS, Float

drawn_sample, adamw = inline(rules.drawn_sample), inline(rules.adamw)
pulled = inline(rules.pulled)
LOOKAHEAD, PLANES_OF_KIND = 4, 128


@inline
def _run_chunk(model: Model, task: Task, scratch: Scratch, start: int, chunk: int) -> None:
    count, loss = min(CHUNK, task.count - start), Float(0)
    for number in range(count):
        place = task.first + start + number
        if task.key == NO_SHUFFLE:
            scratch.drawn[number] = 2 * place
        else:
            scratch.drawn[number] = drawn_sample(place, task.sample_count, task.mask, task.key)
    for number in range(count):
        ahead = scratch.drawn[min(number + LOOKAHEAD, count - 1)] >> 1
        prefetch(int64s_at(task.samples_at), SAMPLE_WORDS * ahead)
        loss += propagate(model, task, scratch, chunk, number)
    sum_rows(model, scratch)
    floats_at(task.losses_at)[start // CHUNK] = loss


@inline
def _collect_row(model: Model, scratch: Scratch, row: int) -> bool:
    """Move the threads' gradients for a row into `row_gradient`, and add them to `gradient`.

    Returns whether any thread had one. The others' memory is left in their own caches.
    """
    touched, is_used = int8s_at(model.touched_at), False
    for thread in range(model.threads):
        if not touched[thread * model.rows + row] and row != BIAS_ROW:
            continue
        touched[thread * model.rows + row] = np.int8(0)
        own = int32s_at(
            model.table.gradients_at + 4 * (thread * model.table.size + row * model.width)
        )
        for i in range(0, model.width, WORDS):
            part = load(own, i)
            store(own, i, ints(0))
            store(
                scratch.row_gradient, i, part + load(scratch.row_gradient, i) if is_used else part
            )
            store(scratch.gradient, i, load(scratch.gradient, i) + part)
        is_used = True
    return is_used


@jit
def _update_row(model: Model, gradient_at: int, row: int, rate: Float, kept: Float) -> None:
    table, start, gradient = model.table, row * model.width, int32s_at(gradient_at)
    values, rounded = (
        floats_at(table.values_at + 4 * start),
        int16s_at(table.rounded_at + 2 * start),
    )
    means, squares = floats_at(table.means_at + 4 * start), floats_at(table.squares_at + 4 * start)
    unit, one = Float(1 / (GRADIENT_SCALE * model.batch_size)), Float(model.one)
    for i in range(model.width):
        slope = Float(gradient[i]) * unit
        value, means[i], squares[i] = adamw(
            values[i], means[i], squares[i], slope, rate, kept, INPUT_LIMIT
        )
        values[i], rounded[i] = value, np.int16(np.int32(np.rint(value * one)))


@inline
def _update_plane(model: Model, scratch: Scratch, plane: int, rate: Float, kept: Float) -> None:
    """A bucket's row that no sample of the batch used is left as it is."""
    for i in range(0, model.width, WORDS):
        store(scratch.gradient, i, ints(0))
    if model.king_buckets == 1 or plane == BIAS_ROW:
        _collect_row(model, scratch, plane)
    else:
        for row in range(SHARED_ROWS + plane, model.rows, PLANES):
            if _collect_row(model, scratch, row):
                _update_row(model, scratch.row_gradient.ctypes.data, row, rate, kept)
    _update_row(model, scratch.gradient.ctypes.data, plane, rate, kept)


@inline
def _update_dense(
    model: Model, scratch: Scratch, start: int, rate: Float, kept: Float, pull: Float
) -> None:
    dense, sums = model.dense, floats(0)
    gradients, rounded = floats_at(dense.gradients_at), floats_at(dense.rounded_at)
    for chunk in range(model.batch_size // CHUNK):
        sums += load(gradients, chunk * dense.size + start)
        store(gradients, chunk * dense.size + start, floats(0))
    store(scratch.slopes, 0, sums * (1 / model.batch_size))
    values, means = floats_at(dense.values_at), floats_at(dense.means_at)
    squares = floats_at(dense.squares_at)
    scales, limits = floats_at(model.scales_at), floats_at(model.limits_at)
    for i in range(start, start + WORDS):
        slope, values[i] = scratch.slopes[i - start], pulled(values[i], rounded[i], pull)
        value, means[i], squares[i] = adamw(
            values[i], means[i], squares[i], slope, rate, kept, limits[i]
        )
        values[i], rounded[i] = value, np.rint(value * scales[i]) / scales[i]


@inline
def _meet(task: Task, arrivals: int) -> None:
    """A step takes about a millisecond, which is too short for sleeping threads."""
    atomic_add(task.arrivals, 1)
    while atomic_read(task.arrivals) < arrivals:
        yield_core()


@entry
def run_steps(model: Model, task: Task, scratch: Scratch) -> None:
    """Every one of `model.threads` must call this at the same time."""
    thread, threads, rates = scratch.thread, model.threads, floats_at(task.rates_at)
    chunks, meetings = model.batch_size // CHUNK, 0
    span = max(PLANES_OF_KIND // threads, 1)
    for step, batch_start in enumerate(range(0, task.count, model.batch_size)):
        # Chunks go to whichever thread is free. Each thread ends a step with one claim too many.
        chunk = atomic_add(task.claims, 1) - step * (chunks + threads)
        while chunk < chunks:
            if batch_start + chunk * CHUNK < task.count:
                _run_chunk(model, task, scratch, batch_start + chunk * CHUNK, chunk)
            chunk = atomic_add(task.claims, 1) - step * (chunks + threads)
        meetings += 1
        _meet(task, meetings * threads)
        if not task.rates_at:
            continue
        at = STEP_NUMBERS * step
        rate, kept, pull = rates[at], rates[at + 1], rates[at + 2]
        # Each thread has a run of every kind's planes: equal work, and few shared cache lines.
        for first in range(thread * span, SHARED_ROWS, threads * span):
            for plane in range(first, min(first + span, SHARED_ROWS)):
                _update_plane(model, scratch, plane, rate, kept)
        for start in range(thread * WORDS, model.dense.size, threads * WORDS):
            _update_dense(model, scratch, start, rate, kept, pull)
        meetings += 1
        _meet(task, meetings * threads)
