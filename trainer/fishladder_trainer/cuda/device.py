"""The GPU as a training device: owns its arrays, and launches the kernels."""

import functools
from typing import Any

import numpy as np
from numba import cuda

from fishladder_engine.arch import PLANES
from fishladder_engine.features import king_views
from fishladder_engine.toolkit.records import Array
from fishladder_trainer.cuda import batches, gradients, packing, propagate, updates
from fishladder_trainer.cuda.geometry import (
    BUSY_THREADS,
    MAX_PIECES,
    Geometry,
    ceiling,
    geometry_of,
)
from fishladder_trainer.cuda.runtime import free_bytes, plain_errors, recorded
from fishladder_trainer.devices import NO_SHUFFLE, Stretch
from fishladder_trainer.layout import SHARED_ROWS, layout_of
from fishladder_trainer.rules import SAMPLE_WORDS, STEP_NUMBERS
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.weights import Weights

STREAMING_ROOM = 4  # Loads' worth of memory left free: the one in use, the next, and slack.
MIN_SPAN, MAX_THREADS = 16, 2**22


class DeviceSamples:
    def __init__(self, words: Any, count: int) -> None:
        self.words, self._count = words, count

    def __len__(self) -> int:
        return self._count


class Kernels:
    def __init__(self, shape: Geometry, work_items: int) -> None:
        self.span = MIN_SPAN
        while (
            work_items * shape.batch > 2 * BUSY_THREADS * self.span
            and shape.batch % (2 * self.span) == 0
        ):
            self.span *= 2
        self.draw, self.sort = batches.draw_kernel(shape), batches.sort_kernel(shape)
        self.propagate = propagate.propagate_kernel(shape)
        self.sum_rows = gradients.sum_rows_kernel(shape)
        self.sum_dense = gradients.sum_dense_kernel(shape, work_items, self.span)
        self.update_own_rows = updates.update_rows_kernel(shape, own_rows=True)
        self.update_shared_rows = updates.update_rows_kernel(shape, own_rows=False)
        self.merge_rows = updates.merge_rows_kernel(shape)
        self.update_dense = updates.update_dense_kernel(shape)


_kernels_for = functools.cache(Kernels)


def _zeros(size: int, dtype: type) -> Any:
    return cuda.to_device(np.zeros(size, dtype))


def _with_moments(values: Array) -> Any:
    state = np.zeros((3, values.size), np.float32)
    state[0] = values.ravel()
    return cuda.to_device(state.ravel())


class CudaDevice:
    stretch_size = 2**24

    @plain_errors()
    def __init__(self, weights: Weights, settings: TrainSettings, threads: int) -> None:
        self._arch, layout = weights.arch, layout_of(weights.arch)
        self._shape = shape = geometry_of(weights.arch, settings.batch_size)
        self._wdl_weight = np.float32(settings.wdl_weight)
        work = gradients.dense_work(layout, shape)
        self._kernels, self._work = _kernels_for(shape, len(work)), cuda.to_device(work.ravel())
        self._stream, self._side_stream, self._upload_stream = (cuda.stream() for _ in range(3))

        # The net.
        self._views = cuda.to_device(king_views(weights.arch))
        self._scales, self._limits = cuda.to_device(layout.scales), cuda.to_device(layout.limits)
        self._table_state = _with_moments(packing.to_octet_order(weights.table))
        self._dense_state = _with_moments(weights.dense)
        table = layout.integer_table(weights.table)
        self._rounded = self._merged = cuda.to_device(packing.to_words(table))
        if layout.bucketed:
            layout.bucket_rows(table)[:] += table[:PLANES]
            self._merged = cuda.to_device(packing.to_words(table))
        places = packing.dense_places(layout)
        self._places = cuda.to_device(places)
        self._dense = cuda.to_device(layout.rounded_dense(weights.dense)[places.argsort()])
        self._table_gradient = _zeros(weights.table.size, np.int32)
        self._dense_gradient = _zeros(weights.dense.size, np.int64)

        # The batches drawn ahead.
        positions, buckets = shape.slots * shape.batch, shape.slots * shape.king_buckets
        self._live, self._rates = (
            _zeros(shape.slots, np.int32),
            _zeros(STEP_NUMBERS * shape.slots, np.float32),
        )
        self._drawn = cuda.device_array(SAMPLE_WORDS * positions, np.int64)
        self._members = cuda.device_array(2 * shape.batch * buckets, np.int32)
        self._plane_lists = cuda.device_array(MAX_PIECES * positions, np.int32)
        self._entries = cuda.device_array(shape.slots * shape.tiles * shape.tile_entries, np.int32)
        self._tile_headers = _zeros(2 * shape.slots * shape.tiles, np.int32)
        self._tallies, self._blank = (
            _zeros(buckets + shape.slots * shape.rows, np.int32) for _ in range(2)
        )
        self._bucket_sizes, self._touched = self._tallies[:buckets], self._tallies[buckets:]

        # One batch in flight. The gradient past the last perspective's stays zero.
        self._inputs = cuda.to_device(np.full(shape.batch * shape.input_words, shape.one, np.int32))
        self._deltas = _zeros(shape.batch * shape.delta_stride, np.float32)
        self._gradients = _zeros((2 * shape.batch + 1) * shape.width // 2, np.int32)
        self._losses = _zeros(shape.batch, np.float32)

        # With no live sample this only compiles and loads the kernels, which a capture must not do.
        self._launch_steps(1)
        self._stream.synchronize()
        self._learn = recorded(self._stream, lambda: self._launch_steps(shape.slots))
        self._look = recorded(self._stream, lambda: self._launch_steps(shape.slots, learns=False))

    @plain_errors()
    def place(self, samples: Array) -> DeviceSamples:
        words = cuda.to_device(samples.ravel(), self._upload_stream)
        self._upload_stream.synchronize()
        return DeviceSamples(words, len(samples))

    def can_keep(self, samples: DeviceSamples) -> bool:
        return bool(free_bytes() > STREAMING_ROOM * samples.words.nbytes)

    def fit(self, stretch: Stretch, rates: Array) -> float:
        return self._run(stretch, rates, learns=True)

    def measure(self, samples: DeviceSamples) -> float:
        rates = np.zeros((ceiling(len(samples), self._shape.batch), STEP_NUMBERS), np.float32)
        return self._run(Stretch(samples, NO_SHUFFLE, 0, len(samples)), rates, learns=False)

    def weights(self) -> Weights:
        return self._download(0)

    def mean_gradient(self) -> Weights:
        return self._download(1)

    @plain_errors()
    def _download(self, part: int) -> Weights:
        table, dense = (
            state[part * len(state) // 3 : (part + 1) * len(state) // 3].copy_to_host()
            for state in (self._table_state, self._dense_state)
        )
        return Weights(self._arch, packing.to_column_order(table, self._arch.width), dense)

    @plain_errors()
    def _run(self, stretch: Stretch, rates: Array, learns: bool) -> float:
        shape, stream = self._shape, self._stream
        stretch_rates = cuda.to_device(np.pad(rates.ravel(), (0, len(self._rates))), stream)
        self._losses.copy_to_device(np.zeros(shape.batch, np.float32), stream)
        draw = self._kernels.draw[shape.slots * shape.batch // shape.block, shape.block, stream]
        for step in range(0, len(rates), shape.slots):
            done = step * shape.batch
            order = stretch.mask, stretch.key, stretch.first + done, stretch.count - done
            draw(
                stretch.samples.words,
                *order,
                self._views,
                stretch_rates,
                step,
                self._rates,
                self._live,
                self._drawn,
                self._bucket_sizes,
                self._members,
            )
            (self._learn if learns else self._look)()
        losses = self._losses.copy_to_host(stream=stream)
        stream.synchronize()
        return float(losses.sum(dtype=np.float64))

    def _launch_steps(self, slots: int, learns: bool = True) -> None:
        shape, stream = self._shape, self._stream
        self._kernels.sort[shape.slots * shape.tiles, shape.tile, stream](
            self._live,
            self._drawn,
            self._bucket_sizes,
            self._members,
            self._plane_lists,
            self._entries,
            self._tile_headers,
            self._touched,
        )
        for slot in range(slots):
            self._kernels.propagate[shape.batch * shape.group // shape.block, shape.block, stream](
                slot,
                self._live,
                self._drawn,
                self._plane_lists,
                self._merged,
                self._dense,
                self._wdl_weight,
                self._inputs,
                self._deltas,
                self._gradients,
                self._losses,
            )
            if learns:
                _follow(self._side_stream, stream)
                self._launch_table_step(slot)
                self._launch_dense_step(slot)
                _follow(stream, self._side_stream)
        self._tallies.copy_to_device(self._blank, stream)

    def _launch_table_step(self, slot: int) -> None:
        shape, kernels, stream = self._shape, self._kernels, self._stream
        kernels.sum_rows[shape.tiles * shape.slices * shape.splits, shape.tile, stream](
            slot,
            self._live,
            self._entries,
            self._tile_headers,
            self._gradients,
            self._table_gradient,
        )
        arrays = self._touched, self._table_gradient, self._table_state, self._rounded
        step = slot, self._live, self._rates, *arrays
        if shape.king_buckets > 1:
            blocks = self._blocks(shape.rows * shape.width // 4)
            kernels.update_own_rows[blocks, shape.block, stream](*step)
        blocks = self._blocks(SHARED_ROWS * shape.width // 4)
        kernels.update_shared_rows[blocks, shape.block, stream](*step)
        if shape.king_buckets > 1:
            blocks = self._blocks(shape.rows * shape.octets)
            kernels.merge_rows[blocks, shape.block, stream](
                slot, self._live, self._rounded, self._merged
            )

    def _launch_dense_step(self, slot: int) -> None:
        shape, kernels, stream = self._shape, self._kernels, self._side_stream
        grid = ceiling(len(self._work) // 8 * shape.batch // kernels.span, shape.block)
        kernels.sum_dense[grid, shape.block, stream](
            slot, self._live, self._work, self._inputs, self._deltas, self._dense_gradient
        )
        kernels.update_dense[self._blocks(len(self._dense)), shape.block, stream](
            slot,
            self._live,
            self._rates,
            self._scales,
            self._limits,
            self._places,
            self._dense_gradient,
            self._dense_state,
            self._dense,
        )

    def _blocks(self, threads: int) -> int:
        return ceiling(min(threads, MAX_THREADS), self._shape.block)


def _follow(stream: Any, leader: Any) -> None:
    """Make later work on `stream` wait for all that `leader` has been given."""
    event = cuda.event(timing=False)
    event.record(leader)
    event.wait(stream)
