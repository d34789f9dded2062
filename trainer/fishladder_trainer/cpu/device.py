"""The CPU as a training device: owns the arrays, and runs the kernels on threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fishladder_engine.features import king_views
from fishladder_engine.toolkit.records import Array, aligned_zeros, new
from fishladder_trainer.cpu.state import CHUNK, Model, Parameters, Scratch, Task
from fishladder_trainer.cpu.steps import run_steps
from fishladder_trainer.devices import NO_SHUFFLE, Stretch
from fishladder_trainer.layout import layout_of
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.weights import Weights


class _Arrays:
    """The arrays that a compiled `Parameters` points to."""

    def __init__(self, record: Parameters, values: Array, rounded: Array, gradients: Array) -> None:
        self.values, self.means, self.squares = aligned_zeros((3, *values.shape), np.float32)
        self.rounded, self.gradients = aligned_zeros(rounded.shape, rounded.dtype), gradients
        self.values[:], self.rounded[:] = values, rounded
        for name, array in vars(self).items():
            setattr(record, f"{name}_at", array.ctypes.data)
        record.size = values.size


class CpuDevice:
    stretch_size = 2**18

    def __init__(self, weights: Weights, settings: TrainSettings, threads: int) -> None:
        self._arch = arch = weights.arch
        layout, chunks = layout_of(arch), settings.batch_size // CHUNK
        threads = min(threads, chunks)
        self._model = model = new(Model)
        model.width, model.one, model.planes = arch.width, layout.one, arch.planes
        model.king_buckets, model.output_buckets = arch.king_buckets, arch.output_buckets
        model.rows, model.layer_count = layout.rows, len(layout.layers)
        model.batch_size, model.threads = settings.batch_size, threads
        model.wdl_weight, model.views[:] = np.float32(settings.wdl_weight), king_views(arch)
        first_input = 0
        for number, layer in enumerate(layout.layers):
            outputs = arch.outputs if layer is layout.layers[-1] else layer.outputs
            offsets = layer.weights_at, layer.biases_at, first_input
            model.layers[number] = layer.inputs, outputs, *offsets
            first_input += layer.inputs

        gradients = aligned_zeros((threads, weights.table.size), np.int32)
        self._table = _Arrays(
            model.table, weights.table, layout.integer_table(weights.table), gradients
        )
        gradients = aligned_zeros((chunks, layout.dense_size), np.float32)
        self._dense = _Arrays(
            model.dense, weights.dense, layout.rounded_dense(weights.dense), gradients
        )
        self._touched = np.zeros((threads, layout.rows), np.int8)
        model.touched_at = self._touched.ctypes.data
        model.scales_at, model.limits_at = layout.scales.ctypes.data, layout.limits.ctypes.data
        self._scratches = [new(Scratch) for _ in range(threads)]
        for thread, scratch in enumerate(self._scratches):
            scratch.thread = thread
        self._pool = ThreadPoolExecutor(threads)

    def place(self, samples: Array) -> Array:
        return np.ascontiguousarray(samples)

    def can_keep(self, samples: Array) -> bool:
        return False

    def fit(self, stretch: Stretch, rates: Array) -> float:
        return self._run(stretch, rates)

    def measure(self, samples: Array) -> float:
        return self._run(Stretch(samples, NO_SHUFFLE, 0, len(samples)), None)

    def outputs(self, sample: Array) -> Array:
        """The logits of the quantised forward pass: the score's, then any others."""
        self.measure(sample[None])
        last = self._model.layers[self._model.layer_count - 1]
        start = last["first_input"] + last["inputs"]
        return self._scratches[0].units[start : start + self._arch.outputs].copy()

    def weights(self) -> Weights:
        return Weights(self._arch, self._table.values.copy(), self._dense.values.copy())

    def mean_gradient(self) -> Weights:
        return Weights(self._arch, self._table.means.copy(), self._dense.means.copy())

    def _run(self, stretch: Stretch, rates: Array | None) -> float:
        task, losses = new(Task), np.zeros(-(-stretch.count // CHUNK), np.float32)
        task.samples_at, task.sample_count = stretch.samples.ctypes.data, len(stretch.samples)
        task.mask, task.key = stretch.mask, stretch.key
        task.first, task.count, task.losses_at = stretch.first, stretch.count, losses.ctypes.data
        task.rates_at = 0 if rates is None else rates.ctypes.data
        # The threads hold the arrays too, so that an interrupt here cannot free them.
        arrays = stretch, rates, losses

        def work(scratch: Scratch) -> object:
            run_steps(self._model, task, scratch)
            return arrays

        list(self._pool.map(work, self._scratches))
        return float(losses.sum(dtype=np.float64))
