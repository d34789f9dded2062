"""Kernels that make batches from packed boards: shuffle, mirror, decode and sort by row."""

from typing import Any

import numpy as np
from numba import cuda

from fishladder_engine import features
from fishladder_engine.arch import PLANES
from fishladder_engine.toolkit.records import Array
from fishladder_trainer import rules
from fishladder_trainer.cuda.geometry import LIST_WORDS, MAX_PIECES, Geometry
from fishladder_trainer.cuda.lanes import device_function, store_four
from fishladder_trainer.cuda.runtime import kernel
from fishladder_trainer.devices import NO_SHUFFLE
from fishladder_trainer.layout import BIAS_ROW, SHARED_ROWS
from fishladder_trainer.rules import MAY_MIRROR_BIT, SAMPLE_WORDS, STEP_NUMBERS, TURN_BIT

drawn_sample, view_slot = device_function(rules.drawn_sample), device_function(rules.view_slot)
piece_code = device_function(rules.piece_code)
feature_plane = device_function(features.feature_plane)

# A perspective is 2 * position for the side to move, and one more for the other side. A drawn
# sample's fields gain the king view of each, with any mirroring folded into its flip.
VIEWS_BIT, VIEW_BITS = 32, 12
PLANE_BIT = 20  # An entry of a tile is `plane << PLANE_BIT | perspective`.


@device_function
def view_of(fields: int, seat: int) -> int:
    return fields >> VIEWS_BIT + VIEW_BITS * seat & (1 << VIEW_BITS) - 1


@device_function
def first_row(shape: Geometry, bucket: int) -> int:
    return SHARED_ROWS + bucket * PLANES if shape.king_buckets > 1 else 0


def draw_kernel(shape: Geometry) -> Any:
    """A thread for each position of each slot. `live` gets the number that count, in each slot."""

    def draw(
        samples: Array,
        mask: int,
        key: int,
        first: int,
        count: int,
        views: Array,
        stretch_rates: Array,
        first_step: int,
        rates: Array,
        live: Array,
        drawn: Array,
        bucket_sizes: Array,
        members: Array,
    ) -> None:
        # Neighbouring blocks take different slots, so that they queue for different counters.
        slot = cuda.blockIdx.x % shape.slots
        position = cuda.blockIdx.x // shape.slots * shape.block + cuda.threadIdx.x
        remaining = count - slot * shape.batch
        if position == 0:
            live[slot] = max(min(remaining, shape.batch), 0)
            for at in range(STEP_NUMBERS * slot, STEP_NUMBERS * (slot + 1)):
                rates[at] = stretch_rates[STEP_NUMBERS * first_step + at]
        if remaining <= 0:
            return
        # A short batch is filled up with its first sample, which is then given no weight.
        place = first + slot * shape.batch + (position if position < remaining else 0)
        choice = 2 * place
        if key != NO_SHUFFLE:
            choice = drawn_sample(place, len(samples) // SAMPLE_WORDS, mask, key)
        source, target = (
            SAMPLE_WORDS * (choice >> 1),
            SAMPLE_WORDS * (slot * shape.batch + position),
        )
        words = samples[source], samples[source + 1], samples[source + 2]
        fields = samples[source + 3]
        mirrored = 7 * (choice & fields >> MAY_MIRROR_BIT & 1)
        for seat in range(2):
            view = np.int64(views[view_slot(fields, mirrored, fields >> TURN_BIT & 1 ^ seat)])
            fields |= (view ^ mirrored) << VIEWS_BIT + VIEW_BITS * seat
            if shape.king_buckets > 1:
                bucket = slot * shape.king_buckets + (view >> 6)
                rank = cuda.atomic.add(bucket_sizes, bucket, 1)
                members[2 * shape.batch * bucket + rank] = 2 * position + seat
        drawn[target], drawn[target + 1], drawn[target + 2] = words
        drawn[target + 3] = fields

    return kernel(draw, shape.block)


@device_function
def _find_tile(shape: Geometry, bucket_sizes: Array, slot: int, tile: int) -> tuple[int, int, int]:
    """The tile's king bucket, its first rank among that bucket's members, and how many remain."""
    for bucket in range(shape.king_buckets):
        size = 2 * shape.batch
        if shape.king_buckets > 1:
            size = bucket_sizes[slot * shape.king_buckets + bucket]
        if tile * shape.tile < size:
            return bucket, tile * shape.tile, size - tile * shape.tile
        tile -= (size + shape.tile - 1) // shape.tile
    return 0, 0, 0


@device_function
def _decode(shape: Geometry, drawn: Array, at: int, seat: int, planes: Array) -> None:
    """Fill `planes`, with 0 (a row of zeros) wherever there is no input."""
    occupancy, low, high, fields = drawn[at], drawn[at + 1], drawn[at + 2], drawn[at + 3]
    side, flip = fields >> TURN_BIT & 1 ^ seat, view_of(fields, seat) & 63
    for number in range(MAX_PIECES):
        square = np.int64(cuda.ffs(occupancy)) - 1 & 63
        plane = feature_plane(piece_code(low, high, number), square, side, flip)
        planes[number] = plane if occupancy != 0 and plane < shape.planes else 0
        occupancy &= -2 << square


@device_function
def _list_planes(planes: Array, plane_lists: Array, start: int) -> None:
    for word in range(0, LIST_WORDS, 4):
        p = 2 * word
        store_four(
            plane_lists,
            start + word,
            planes[p] | planes[p + 1] << 16,
            planes[p + 2] | planes[p + 3] << 16,
            planes[p + 4] | planes[p + 5] << 16,
            planes[p + 6] | planes[p + 7] << 16,
        )


@device_function
def _stage(shape: Geometry, staged: Array, place: int, plane: int, perspective: int) -> None:
    if 0 <= np.int32(place) < shape.staged:
        staged[place & 0xFFFF] = plane << PLANE_BIT | perspective


def sort_kernel(shape: Geometry) -> Any:
    """A block for each tile of each slot: list each perspective's planes, and each plane's users.

    A plane's entries are padded to a multiple of four with a perspective whose gradient is zero.
    """
    staged_size = shape.staged

    def sort(
        live: Array,
        drawn: Array,
        bucket_sizes: Array,
        members: Array,
        plane_lists: Array,
        entries: Array,
        tile_headers: Array,
        touched: Array,
    ) -> None:
        users = cuda.shared.array(SHARED_ROWS, np.int32)
        starts = cuda.shared.array(SHARED_ROWS, np.int32)
        staged = cuda.shared.array(staged_size, np.int32)
        filled = cuda.shared.array(1, np.int32)
        planes = cuda.local.array(MAX_PIECES, np.int32)  # Later with a rank or a place above them.
        tile, thread = cuda.blockIdx.x, cuda.threadIdx.x
        slot = tile // shape.tiles
        if live[slot] == 0:
            return
        bucket, first_rank, members_left = _find_tile(shape, bucket_sizes, slot, tile % shape.tiles)
        count = min(members_left, shape.tile)
        for plane in range(thread, SHARED_ROWS, shape.tile):
            users[plane] = count if plane == BIAS_ROW else 0
        filled[0] = 0
        cuda.syncthreads()

        perspective = first_rank + thread
        if thread < count:
            if shape.king_buckets > 1:
                perspective = members[
                    2 * shape.batch * (slot * shape.king_buckets + bucket) + perspective
                ]
            at = 2 * slot * shape.batch + perspective
            _decode(shape, drawn, SAMPLE_WORDS * (at >> 1), at & 1, planes)
            _list_planes(planes, plane_lists, at * LIST_WORDS)
            for number in range(MAX_PIECES):
                if planes[number]:
                    planes[number] |= cuda.atomic.add(users, planes[number] & 1023, 1) << 10
        cuda.syncthreads()

        # The planes may come in any order, as sums of integers do not depend on it.
        for plane in range(thread, SHARED_ROWS, shape.tile):
            if users[plane]:
                starts[plane] = cuda.atomic.add(filled, 0, users[plane] + 3 & ~3)
                if plane != BIAS_ROW:
                    touched[slot * shape.rows + first_row(shape, bucket) + plane] = 1
        cuda.syncthreads()
        if thread < count:
            for number in range(MAX_PIECES):
                planes[number] += starts[planes[number] & 1023] << 10 if planes[number] else 0

        # Scattered writes are cheap only in shared memory, so the list goes through it in parts.
        for first in range(0, filled[0], staged_size):
            if thread < count:
                _stage(shape, staged, starts[BIAS_ROW] + thread - first, BIAS_ROW, perspective)
                for number in range(MAX_PIECES):
                    if planes[number]:
                        place, plane = (planes[number] >> 10) - first, planes[number] & 1023
                        _stage(shape, staged, place, plane, perspective)
            for plane in range(thread, SHARED_ROWS, shape.tile):
                for spare in range(users[plane], users[plane] + 3 & ~3):
                    _stage(shape, staged, starts[plane] + spare - first, plane, 2 * shape.batch)
            cuda.syncthreads()
            for place in range(thread, min(filled[0] - first, staged_size), shape.tile):
                entries[tile * shape.tile_entries + first + place] = staged[place]
            cuda.syncthreads()
        if thread == 0:
            tile_headers[2 * tile], tile_headers[2 * tile + 1] = filled[0], first_row(shape, bucket)

    return kernel(sort, shape.tile)
