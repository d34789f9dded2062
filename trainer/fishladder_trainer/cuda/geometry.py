"""How one architecture and batch size are laid over the GPU. Kernels take it as a constant.

A step has four kernels:

1. `propagate`: a group of lanes takes a position from its planes to its loss, and back again to
   the gradient of its two accumulators.
2. `sum_rows`: adds those gradients into the rows that they came from.
3. `sum_dense`: the dense layers' gradient, beside the former.
4. `update_rows` and `update_dense`.

Batches are drawn, decoded and sorted ahead of these, `slots` of them at a time.
"""

import itertools
from typing import NamedTuple

from fishladder_engine.arch import Arch
from fishladder_trainer.layout import SHARED_ROWS, layout_of

WARP = 32
BLOCK = 256  # Threads, in all kernels but those that work on a tile.
TILE = 1024  # Perspectives of one king bucket. 64 columns of their gradients fill an L1 cache.
OCTET = 8  # The columns in one 16-byte read: see `packing`.
MAX_PIECES = 32
LIST_WORDS = MAX_PIECES // 2  # A perspective's planes, two to a word.
STAGED = 10_240  # Entries that fit a block's shared memory.
DRAWN_AT_ONCE, MAX_SLOTS = 2**17, 32
BUSY_BLOCKS, BUSY_THREADS = 128, 2**17  # Enough to fill a large GPU.
Three = tuple[int, int, int]


class Geometry(NamedTuple):
    width: int
    one: int
    planes: int
    rows: int
    king_buckets: int
    output_buckets: int
    batch: int
    slots: int
    block: int
    octets: int
    group: int  # Lanes for each position.
    parts: int  # Octets of each side for each lane.
    tile: int
    tiles: int
    tile_entries: int
    staged: int
    slice_lanes: int
    slices: int
    splits: int  # Blocks that share one slice of a tile.
    last: int  # The number of the output layer.
    tail_units: int
    input_words: int  # Of four bytes: activations, tail units, and a constant 1 for the biases.
    delta_stride: int  # Tail units, and the outputs of every bucket.
    inputs: Three
    outputs: Three  # Of one output bucket, in the last layer.
    weights_at: Three
    biases_at: Three
    units_at: Three  # Where each layer's outputs start among the tail's units.


def geometry_of(arch: Arch, batch: int) -> Geometry:
    layout, octets, tail_units = layout_of(arch), arch.width // OCTET, sum(arch.tail)
    group, slice_lanes = min(1 << (octets - 1).bit_length(), WARP), min(octets, 8)
    full_tiles, slices = ceiling(2 * batch, TILE), ceiling(octets, slice_lanes)
    return Geometry(
        width=arch.width,
        one=layout.one,
        planes=arch.planes,
        rows=layout.rows,
        king_buckets=arch.king_buckets,
        output_buckets=arch.output_buckets,
        batch=batch,
        slots=min(DRAWN_AT_ONCE // batch, MAX_SLOTS),
        block=BLOCK,
        octets=octets,
        group=group,
        parts=ceiling(octets, group),
        tile=TILE,
        tiles=full_tiles + arch.king_buckets - 1,
        tile_entries=(MAX_PIECES + 1) * TILE + 4 * SHARED_ROWS + 16,
        staged=STAGED,
        slice_lanes=slice_lanes,
        slices=slices,
        splits=max(BUSY_BLOCKS // (full_tiles * slices), 1),
        last=len(arch.tail),
        tail_units=tail_units,
        input_words=(2 * arch.width + tail_units + WARP) // 4,
        delta_stride=tail_units + 4 * ceiling(arch.output_buckets * arch.outputs, 4),
        inputs=_three(*(layer.inputs for layer in layout.layers)),
        outputs=_three(*arch.tail, arch.outputs),
        weights_at=_three(*(layer.weights_at for layer in layout.layers)),
        biases_at=_three(*(layer.biases_at for layer in layout.layers)),
        units_at=_three(0, *itertools.accumulate(arch.tail)),
    )


def ceiling(amount: int, unit: int) -> int:
    return -(-amount // unit)


def _three(*values: int) -> Three:
    first, second, third, *_ = *values, 0, 0
    return first, second, third
