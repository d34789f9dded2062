"""Float weights: making them, carrying them into another architecture, and their two files."""

from dataclasses import dataclass

import numpy as np

from fishladder_engine.arch import PLANES, Arch
from fishladder_engine.errors import InputError
from fishladder_engine.features import king_views, output_bucket
from fishladder_engine.netfile import DENSE_SCALE, Net, describe, pack_tensors, unpack_tensors
from fishladder_engine.toolkit.records import Array
from fishladder_trainer.layout import BIAS_ROW, layout_of
from fishladder_trainer.rules import INPUT_LIMIT
from fishladder_trainer.settings import Diverged

CHECKPOINT_VERSION = 1
INPUT_SPREAD, FIRST_BIAS = 0.05, 0.2  # Most units start active, and few saturated.


@dataclass(frozen=True)
class Weights:
    """Laid out as `Layout` says. Rows that no position can activate are zero."""

    arch: Arch
    table: Array
    dense: Array

    @classmethod
    def zeros(cls, arch: Arch) -> Weights:
        layout = layout_of(arch)
        table = np.zeros((layout.rows, arch.width), np.float32)
        return cls(arch, table, np.zeros(layout.dense_size, np.float32))

    @classmethod
    def fresh(cls, arch: Arch, seed: int) -> Weights:
        rng, weights, layers = np.random.default_rng(seed), cls.zeros(arch), layout_of(arch).layers
        weights.table[:PLANES] = rng.normal(0, INPUT_SPREAD, (PLANES, arch.width))
        weights.table[BIAS_ROW] = FIRST_BIAS
        for layer in layers:
            reach = layer.inputs**-0.5
            values = rng.uniform(-reach, reach, (layer.outputs, layer.inputs))
            layer.weights(weights.dense)[:] = values
            if layer is not layers[-1]:
                layer.biases(weights.dense)[:] = FIRST_BIAS
        return weights._tidied()

    @classmethod
    def from_bytes(cls, data: bytes) -> Weights:
        """Read a checkpoint, or a net file."""
        try:
            if describe(data)["kind"] == "net":
                return cls._from_net(Net.from_bytes(data))
            arch, tensors = unpack_tensors("checkpoint", CHECKPOINT_VERSION, data)
            weights = cls.zeros(arch)
            for name, array in (("table", weights.table), ("dense", weights.dense)):
                if name not in tensors or tensors[name].shape != array.shape:
                    raise InputError(f"its tensors are not those of {arch}")
                array[:] = tensors[name]
            return weights._tidied()
        except InputError as error:
            raise InputError(f"cannot start from that checkpoint: {error}") from None

    def to_checkpoint(self) -> bytes:
        self._check_finite()
        tensors = {"table": self.table, "dense": self.dense}
        return pack_tensors("checkpoint", CHECKPOINT_VERSION, self.arch, tensors)

    def to_net(self) -> Net:
        """The very integers that the trainer's forward pass used."""
        self._check_finite()
        layout = layout_of(self.arch)
        table = layout.integer_table(self.table)
        rows = table[None, :PLANES] + (layout.bucket_rows(table) if layout.bucketed else 0)
        tensors = {"input.weight": rows[:, : self.arch.planes], "input.bias": table[BIAS_ROW]}
        dense = np.rint(self.dense * layout.scales).astype(np.int32) + _rounding_biases(self.arch)
        for number, layer in enumerate(layout.layers):
            tensors[f"dense{number}.weight"] = layer.weights(dense).astype(np.int8)
            tensors[f"dense{number}.bias"] = layer.biases(dense)
        return Net(self.arch, tensors)

    @classmethod
    def _from_net(cls, net: Net) -> Weights:
        weights, layout, planes = cls.zeros(net.arch), layout_of(net.arch), net.arch.planes
        rows = net.tensors["input.weight"].astype(np.float32)
        # Halfway between the extremes leaves both parts within their limit.
        shared = np.rint((rows.max(axis=0) + rows.min(axis=0)) / 2)
        weights.table[:planes], weights.table[BIAS_ROW] = shared, net.tensors["input.bias"]
        layout.bucket_rows(weights.table)[:, :planes] = rows - shared
        for number, layer in enumerate(layout.layers):
            layer.weights(weights.dense)[:] = net.tensors[f"dense{number}.weight"]
            layer.biases(weights.dense)[:] = net.tensors[f"dense{number}.bias"]
        weights.table[:] /= layout.one
        weights.dense[:] = (weights.dense - _rounding_biases(net.arch)) / layout.scales
        return weights._tidied()

    def adapted(self, arch: Arch, seed: int) -> Weights:
        """These weights in another architecture.

        More width, king buckets, output buckets or heads leave every score as it was. Other inputs
        keep only the shared rows, and another tail starts the dense layers afresh.
        """
        if arch == self.arch:
            return self
        old, new = layout_of(self.arch), layout_of(arch)
        grown, width = Weights.fresh(arch, seed), min(arch.width, self.arch.width)
        grown.table[: BIAS_ROW + 1, :width] = self.table[: BIAS_ROW + 1, :width]
        old_views, new_views = king_views(self.arch), king_views(arch)
        if old.bucketed and new.bucketed and np.array_equal(old_views & 63, new_views & 63):
            sources = np.zeros(arch.king_buckets, int)
            sources[new_views >> 6] = old_views >> 6
            rows = old.bucket_rows(self.table)[sources, :, :width]
            new.bucket_rows(grown.table)[:, :, :width] = rows
        if arch.tail != self.arch.tail:
            return grown._tidied()

        for before, after in zip(old.layers, new.layers, strict=True):
            matrix, biases = before.weights(self.dense), before.biases(self.dense)
            if before is old.layers[0]:  # New units start unheard.
                by_side = np.zeros((before.outputs, 2, arch.width), np.float32)
                by_side[..., :width] = matrix.reshape(before.outputs, 2, -1)[..., :width]
                matrix = by_side.reshape(before.outputs, -1)
            is_last = before is old.layers[-1]
            pairs = _output_sources(self.arch, arch) if is_last else enumerate(range(after.outputs))
            for output, source in pairs:
                after.weights(grown.dense)[output] = matrix[source]
                after.biases(grown.dense)[output] = biases[source]
        return grown._tidied()

    def _check_finite(self) -> None:
        if not (np.isfinite(self.table).all() and np.isfinite(self.dense).all()):
            raise Diverged("training diverged: some weights are not numbers")

    def _tidied(self) -> Weights:
        """Restore, in place, what the kernels rely on."""
        layout = layout_of(self.arch)
        self.table.clip(-INPUT_LIMIT, INPUT_LIMIT, out=self.table)
        self.dense.clip(-layout.limits, layout.limits, out=self.dense)
        for rows in (self.table[None, :PLANES], layout.bucket_rows(self.table)):
            rows[:, 0] = rows[:, self.arch.planes :] = 0
        return self


def _rounding_biases(arch: Arch) -> Array:
    """Half a step in each hidden bias turns the engine's shift into rounding."""
    layout = layout_of(arch)
    halves = np.zeros(layout.dense_size, np.int32)
    for layer in layout.layers[:-1]:
        layer.biases(halves)[:] = DENSE_SCALE // 2
    return halves


def _output_sources(old: Arch, new: Arch) -> list[tuple[int, int]]:
    """Each new output that an old one can fill, with that one."""
    buckets = {
        output_bucket(pieces, new.output_buckets): output_bucket(pieces, old.output_buckets)
        for pieces in range(2, 33)
    }
    return [
        (bucket * new.outputs + head, source * old.outputs + head)
        for bucket, source in buckets.items()
        for head in range(min(old.outputs, new.outputs))
    ]
