"""How 16-bit rows lie in the GPU's memory.

A word holds two columns as `low + 65536 * high`, so one 32-bit addition adds both. Four words are
an octet, which is one read. Octet n holds columns n, n + octets, n + 2 * octets..., so that
neighbouring threads meet neighbouring columns wherever they work column by column.
"""

import numpy as np

from fishladder_engine.toolkit.records import Array
from fishladder_trainer.cuda.geometry import OCTET
from fishladder_trainer.cuda.lanes import device_function
from fishladder_trainer.layout import Layout


@device_function
def high_half(word: int) -> np.int32:
    return np.int32(np.int32(word + 0x8000) >> 16)


@device_function
def low_half(word: int) -> np.int32:
    return np.int32(word - (high_half(word) << 16))


def to_octet_order(table: Array) -> Array:
    return table.reshape(len(table), OCTET, -1).swapaxes(1, 2).ravel()


def to_column_order(octets: Array, width: int) -> Array:
    return octets.reshape(-1, width // OCTET, OCTET).swapaxes(1, 2).reshape(-1, width)


def to_words(table: Array) -> Array:
    columns = to_octet_order(table).astype(np.int32)
    return np.asarray(columns[::2] + (columns[1::2] << 16))


def input_columns(width: int) -> Array:
    """The dense inputs in the order of their fours: by side, half of an octet, and octet."""
    return np.arange(2 * width).reshape(4, 4, -1).swapaxes(1, 2).reshape(-1, 4)


def dense_places(layout: Layout) -> Array:
    """Where each dense parameter's rounded value is kept: the first layer's in those fours."""
    places = np.arange(layout.dense_size, dtype=np.int32)
    first = layout.layers[0].weights(places)
    first[:, input_columns(layout.arch.width).ravel()] = first.copy()
    return places
