"""Where each parameter of an architecture lies in the trainer's two arrays.

The table has a row of `width` weights for each plane, shared by all king buckets, then the bias,
then each bucket's own rows if there are several. The dense vector holds the layers after it.
"""

import functools
from dataclasses import dataclass

import numpy as np

from fishladder_engine.arch import PLANES, Arch
from fishladder_engine.netfile import DENSE_SCALE, activation_one, output_one
from fishladder_engine.toolkit.records import Array

BIAS_ROW, SHARED_ROWS = PLANES, PLANES + 1
BIAS_LIMIT = 64
_ALIGNMENT = 16  # Floats in a cache line.


@dataclass(frozen=True)
class DenseLayer:
    outputs: int
    inputs: int
    weights_at: int  # [output][input]
    biases_at: int

    def weights(self, dense: Array) -> Array:
        return dense[self.weights_at : self.biases_at].reshape(self.outputs, self.inputs)

    def biases(self, dense: Array) -> Array:
        return dense[self.biases_at : self.biases_at + self.outputs]


class Layout:
    def __init__(self, arch: Arch) -> None:
        self.arch = arch
        self.one = activation_one(arch)
        self.bucketed = arch.king_buckets > 1
        self.rows = SHARED_ROWS + self.bucketed * arch.king_buckets * PLANES
        self.layers: list[DenseLayer] = []
        self.dense_size = 0
        for outputs, inputs in arch.layers:
            start = self.dense_size
            self.layers.append(DenseLayer(outputs, inputs, start, start + outputs * inputs))
            self.dense_size += outputs * inputs + outputs + -outputs % _ALIGNMENT

        # For each dense parameter: the integer that stands for 1.0, and the largest value allowed.
        self.scales = np.ones(self.dense_size, np.float32)
        self.limits = np.zeros(self.dense_size, np.float32)
        input_one = self.one if arch.tail else self.one**2
        for layer in self.layers:
            sum_one = output_one(arch) if layer is self.layers[-1] else DENSE_SCALE * input_one
            layer.weights(self.scales)[:] = sum_one / input_one
            layer.weights(self.limits)[:] = np.iinfo(np.int8).max * input_one / sum_one
            layer.biases(self.scales)[:], layer.biases(self.limits)[:] = sum_one, BIAS_LIMIT

    def bucket_rows(self, table: Array) -> Array:
        """[bucket][plane][width]; empty if all kings share one bucket."""
        return table[SHARED_ROWS:].reshape(-1, PLANES, self.arch.width)

    def integer_table(self, table: Array) -> Array:
        return np.asarray(np.rint(table * np.float32(self.one)), np.int16)

    def rounded_dense(self, dense: Array) -> Array:
        """The values that the engine's integers stand for."""
        return np.asarray(np.rint(dense * self.scales) / self.scales)


layout_of = functools.cache(Layout)
