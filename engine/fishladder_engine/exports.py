"""Our nets, as other engines read them."""

from collections.abc import Callable

import numpy as np

from fishladder_engine.errors import InputError
from fishladder_engine.netfile import PLAIN_ONE, Net
from fishladder_engine.stockfish12 import to_stockfish12

BULLET_ALIGNMENT = 64


def to_bullet(net: Net) -> bytes:
    """The int16 layout of bullet's (768 -> N)x2 -> 1 SCReLU net, with QA 255, QB 64, scale 400."""
    arch, tensors = net.arch, net.tensors
    if arch.features != "piece" or arch.tail or arch.output_buckets > 1:
        raise InputError(
            f"bullet's starter net is piece-N, with no king buckets, tail or output buckets, "
            f"and this net is {arch}"
        )
    bias = round(int(tensors["dense0.bias"][0]) / PLAIN_ONE)
    if abs(bias) > np.iinfo(np.int16).max:
        raise InputError("this net's output bias does not fit the 16 bits that bullet gives it")
    # We alternate the two sides' pieces. bullet has all of one's own first.
    inputs = tensors["input.weight"].reshape(6, 2, -1).swapaxes(0, 1)
    parts = inputs, tensors["input.bias"], tensors["dense0.weight"][0], np.array([bias])
    data = b"".join(part.astype("<i2").tobytes() for part in parts)
    return data + bytes(-len(data) % BULLET_ALIGNMENT)


EXPORTERS: dict[str, Callable[[Net], bytes]] = {"stockfish12": to_stockfish12, "bullet": to_bullet}


def export_net(data: bytes, format_name: str) -> bytes:
    """Convert a net file. Raises InputError, with the reason, if the format cannot express it."""
    if format_name not in EXPORTERS:
        raise InputError(f"{format_name!r} is no net format: choose {' or '.join(EXPORTERS)}")
    return EXPORTERS[format_name](Net.from_bytes(data))
