"""Stockfish 12's `.nnue` file. Its arithmetic is that of our halfkp-256-32-32, so only the order
of the weights differs, and a conversion changes no evaluation."""

import numpy as np

from fishladder_engine.arch import Arch
from fishladder_engine.errors import InputError
from fishladder_engine.netfile import Net, tensor_layout

ARCH = Arch("halfkp", 256, (32, 32))
VERSION, INPUT_HASH, DENSE_HASH = 0x7AF32F16, 0x5D69D7B8, 0x63337156
DESCRIPTION = b"HalfKP 256x2-32-32-1, exported by fishladder".ljust(177)  # As long as Stockfish's.
_HEADER_BYTES = 12
_DENSE = [f"dense{number}.{part}" for number in range(3) for part in ("bias", "weight")]
_BODY = np.dtype(
    [
        ("input_hash", np.uint32),
        ("input.bias", np.int16, (ARCH.width,)),
        ("input.weight", np.int16, (64, 1 + ARCH.planes, ARCH.width)),  # Each first row is unused.
        ("dense_hash", np.uint32),
        *((name, *tensor_layout(ARCH)[name]) for name in _DENSE),
    ]
)


def is_stockfish(data: bytes) -> bool:
    """Whether this is a net of any Stockfish: their versions differ only in the lowest byte."""
    return int.from_bytes(data[:4], "little") >> 8 == VERSION >> 8


def to_stockfish12(net: Net) -> bytes:
    if (net.arch.features, net.arch.width, net.arch.tail) != (ARCH.features, ARCH.width, ARCH.tail):
        raise InputError(f"Stockfish 12 reads only {ARCH}, and this net is {net.arch}")
    if net.arch.output_buckets > 1:
        raise InputError(f"Stockfish 12 has no output buckets, and this net is {net.arch}")
    body = np.zeros((), _BODY)
    body["input_hash"], body["dense_hash"] = INPUT_HASH, DENSE_HASH
    body["input.weight"][:, 1:] = net.tensors["input.weight"]
    for name in ("input.bias", *_DENSE):
        body[name] = net.tensors[name][: len(body[name])]  # Without a win/draw/loss head.
    header = np.array([VERSION, INPUT_HASH ^ DENSE_HASH, len(DESCRIPTION)], np.uint32)
    return header.tobytes() + DESCRIPTION + body.tobytes()


def from_stockfish12(data: bytes) -> Net:
    version, whole_hash, described = (int.from_bytes(data[i : i + 4], "little") for i in (0, 4, 8))
    if (version, whole_hash) != (VERSION, INPUT_HASH ^ DENSE_HASH):
        raise InputError("it is for another Stockfish, whose net is not HalfKP 256x2-32-32-1")
    start = _HEADER_BYTES + described
    if len(data) != start + _BODY.itemsize:
        raise InputError(f"it has {len(data):,} bytes, not {start + _BODY.itemsize:,}")
    body = np.frombuffer(data, _BODY, offset=start)[0]
    if (body["input_hash"], body["dense_hash"]) != (INPUT_HASH, DENSE_HASH):
        raise InputError("it is damaged: the hashes of its layers are wrong")
    tensors = {name: body[name].copy() for name in ("input.bias", *_DENSE)}
    return Net(ARCH, {"input.weight": body["input.weight"][:, 1:].copy(), **tensors})
