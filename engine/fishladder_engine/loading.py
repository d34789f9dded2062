"""Lay a net's weights out as the compiled engine reads them."""

import functools

import numpy as np

from fishladder_engine.arch import PLANES
from fishladder_engine.compiled.nnue import BLANK_ROW, LAYER_OUTPUTS, Network
from fishladder_engine.features import king_views, output_bucket
from fishladder_engine.netfile import Net
from fishladder_engine.toolkit.records import Array, aligned_zeros


@functools.lru_cache(maxsize=2)
def _read(data: bytes) -> tuple[Net, Array]:
    """The input rows are nearly all of a net, so searchers of the same net share them."""
    net = Net.from_bytes(data)
    rows = aligned_zeros((net.arch.king_buckets, PLANES, net.arch.width), np.int16)
    rows[:, : net.arch.planes] = net.tensors.pop("input.weight")
    rows[0, BLANK_ROW] = 0
    return net, rows


def load_net(network: Network, data: bytes) -> Array:
    """Fill a blank `network`. The caller must keep the array returned, which it points into."""
    net, rows = _read(data)
    arch = net.arch
    network.rows, network.width = rows.ctypes.data, arch.width
    network.views[:] = king_views(arch)
    for pieces in range(2, 33):
        network.bucket_starts[pieces] = output_bucket(pieces, arch.output_buckets) * arch.outputs
    network.bias.values[: arch.width] = net.tensors["input.bias"]
    network.tail_layers = len(arch.layers) if arch.tail else 0
    for number, (outputs, inputs) in enumerate(arch.layers):
        weights, biases = (net.tensors[f"dense{number}.{part}"] for part in ("weight", "bias"))
        if arch.tail:
            layer = network.layers[number]
            layer["inputs"], layer["biases"][:outputs] = inputs, biases
            grouped = layer["weights"].reshape(-1, LAYER_OUTPUTS, 4)
            grouped[: inputs // 4, :outputs] = weights.reshape(outputs, -1, 4).swapaxes(0, 1)
        else:
            network.output_weights[: weights.size] = weights.ravel()
            network.output_biases[:outputs] = biases
    return rows
