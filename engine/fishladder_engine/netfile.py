"""The net file: integer weights in a safetensors file that names its own architecture."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy

from fishladder_engine.arch import MAX_NET_BYTES, Arch
from fishladder_engine.errors import InputError
from fishladder_engine.player import Player

NET_VERSION = 1
CENTIPAWNS_PER_LOGIT = 400
DENSE_SCALE, DENSE_SHIFT = 64, 6
PLAIN_ONE, TAIL_ONE = 255, 127  # What an activation of 1.0 is, without a tail and with one.
TAIL_DIVISOR, TAIL_PAWN = 16, 208  # A tail's output is Stockfish 12's, so that nets convert.
Tensors = dict[str, np.ndarray[Any, Any]]


def activation_one(arch: Arch) -> int:
    return TAIL_ONE if arch.tail else PLAIN_ONE


def output_one(arch: Arch) -> int:
    """The last layer's sum that stands for a logit of 1."""
    if arch.tail:
        return TAIL_DIVISOR * TAIL_PAWN * CENTIPAWNS_PER_LOGIT // 100
    return PLAIN_ONE**2 * DENSE_SCALE


def tensor_layout(arch: Arch) -> dict[str, tuple[type, tuple[int, ...]]]:
    layout: dict[str, tuple[type, tuple[int, ...]]] = {
        "input.weight": (np.int16, (arch.king_buckets, arch.planes, arch.width)),
        "input.bias": (np.int16, (arch.width,)),
    }
    for number, (outputs, inputs) in enumerate(arch.layers):
        layout[f"dense{number}.weight"] = np.int8, (outputs, inputs)
        layout[f"dense{number}.bias"] = np.int32, (outputs,)
    return layout


@dataclass(frozen=True)
class Net:
    arch: Arch
    tensors: Tensors

    def __post_init__(self) -> None:
        found = {name: (array.dtype.type, array.shape) for name, array in self.tensors.items()}
        if found != tensor_layout(self.arch):
            raise InputError(f"its tensors are not those of {self.arch}")
        if self._largest_accumulator() > np.iinfo(np.int16).max:
            raise InputError("its input weights could overflow 16 bits")
        biases = (self.tensors[f"dense{n}.bias"] for n in range(len(self.arch.layers)))
        if any(np.abs(bias.astype(np.int64)).max() > 2**30 for bias in biases):
            raise InputError("its biases could overflow 32 bits")

    def _largest_accumulator(self) -> int:
        """A bound: the largest weight on each of the 32 squares where that is largest."""
        weights, bias = self.tensors["input.weight"], self.tensors["input.bias"].astype(np.int64)
        by_square = weights.reshape(len(weights), -1, 64, self.arch.width)
        ups = np.sort(by_square.max(1).clip(min=0), axis=1)[:, 32:].sum(1) + bias
        downs = np.sort(by_square.min(1).clip(max=0), axis=1)[:, :32].sum(1) + bias
        return int(max(ups.max(), -downs.min()))

    def to_bytes(self) -> bytes:
        return pack_tensors("net", NET_VERSION, self.arch, self.tensors)

    @classmethod
    def from_bytes(cls, data: bytes) -> Net:
        if len(data) > MAX_NET_BYTES:
            raise InputError(f"it is larger than {MAX_NET_BYTES // 10**6} MB")
        return cls(*unpack_tensors("net", NET_VERSION, data))


def pack_tensors(kind: str, version: int, arch: Arch, tensors: Tensors) -> bytes:
    # safetensors writes the raw buffer, and writes several metadata keys in no fixed order.
    tensors = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    about = {"kind": kind, "version": version, "arch": str(arch), "sha256": _digest(tensors)}
    return safetensors.numpy.save(tensors, {"fishladder": json.dumps(about)})


def describe(data: bytes) -> dict[str, Any]:
    """The kind, version, arch and sha256 that a file of ours states."""
    try:
        header = json.loads(data[8 : 8 + min(int.from_bytes(data[:8], "little"), 2**16)])
        about = json.loads(header["__metadata__"]["fishladder"])
        fields = {"kind": str, "version": int, "arch": str, "sha256": str}
        return {name: kind(about[name]) for name, kind in fields.items()}
    except ValueError, KeyError, TypeError, RecursionError, OverflowError:
        raise InputError("it has no fishladder header") from None


def unpack_tensors(kind: str, version: int, data: bytes) -> tuple[Arch, Tensors]:
    about = describe(data)
    if about["kind"] != kind:
        raise InputError(f"it is a {about['kind']!r} file")
    if about["version"] > version:
        raise InputError(f"its format is version {about['version']}: upgrade fishladder")
    try:
        tensors = safetensors.numpy.load(data)
    except safetensors.SafetensorError, KeyError:
        raise InputError("it is cut short or damaged") from None
    if _digest(tensors) != about["sha256"]:
        raise InputError("it is damaged: the weights do not match their checksum")
    return Arch.parse(about["arch"]), tensors


def _digest(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].data)
    return digest.hexdigest()


def net_player(data: bytes, name: str) -> Player:
    """Check a net file, so that compiled code can trust it."""
    try:
        return Player(name, "net", data, Net.from_bytes(data).arch)
    except InputError as error:
        raise InputError(f"{name} is not a usable net: {error}") from None


def random_net(arch: Arch, seed: int) -> bytes:
    """A net that knows nothing, with about half of its units active."""
    rng = np.random.default_rng(seed)
    tensors: Tensors = {}
    for name, (dtype, shape) in tensor_layout(arch).items():
        reach = 24 if name.startswith("input") else max(2, int(200 / shape[-1] ** 0.5))
        tensors[name] = rng.integers(-reach, reach + 1, shape).astype(dtype)
    return Net(arch, tensors).to_bytes()
