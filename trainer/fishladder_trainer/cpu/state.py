"""What the CPU kernels work on. Fields that end in `_at` are addresses of arrays."""

from typing import Annotated

import numpy as np

from fishladder_engine.arch import MAX_WIDTH, PLANES
from fishladder_engine.toolkit.records import Array
from fishladder_trainer.layout import SHARED_ROWS
from fishladder_trainer.settings import BATCH_STEP

CHUNK = BATCH_STEP  # Each chunk of a batch sums its dense gradient apart, whoever computes it.
MAX_UNITS = 2 * MAX_WIDTH + 128
MAX_ROWS = SHARED_ROWS + 64 * PLANES
BLANK_USER = 2 * CHUNK  # Follows the two accumulators of each sample, and has no gradient.
MAX_USES = 33 * (BLANK_USER + 1)  # A row for each piece, and the bias.


class Layer:
    inputs: int
    outputs: int  # Those of one output bucket, in the last layer.
    weights: int  # Offsets in the dense vector.
    biases: int
    first_input: int  # In `Scratch.units`, where the outputs follow the inputs.


class Parameters:
    values_at: int
    means_at: int
    squares_at: int
    rounded_at: int
    gradients_at: int  # The table's for each thread, the dense vector's for each chunk.
    size: int


class Model:
    width: int
    one: int
    planes: int
    king_buckets: int
    output_buckets: int
    rows: int
    layer_count: int
    batch_size: int
    threads: int
    wdl_weight: np.float32
    table: Parameters
    dense: Parameters
    scales_at: int
    limits_at: int
    touched_at: int  # [thread][row]
    views: Annotated[Array, np.int32, 128]
    layers: Annotated[Array, Layer, 3]


class Task:
    """A `Stretch`, and what the threads share while they work through it."""

    samples_at: int
    sample_count: int
    mask: int
    key: int
    first: int
    count: int
    rates_at: int  # 0 to measure only.
    losses_at: int  # For each chunk of the stretch.
    arrivals: Annotated[Array, np.int64, 8]
    claims: Annotated[Array, np.int64, 8]


class Scratch:
    """One thread's own."""

    thread: int
    piece_count: int
    drawn: Annotated[Array, np.int64, CHUNK]
    planes: Annotated[Array, np.int32, 2, 32]  # For the side to move, then for the other.
    bucket_rows: Annotated[Array, np.int64, 2]
    sums: Annotated[Array, np.int16, 2 * MAX_WIDTH]
    units: Annotated[Array, np.float32, MAX_UNITS]
    slopes: Annotated[Array, np.float32, MAX_UNITS]
    gradient: Annotated[Array, np.int32, MAX_WIDTH]
    row_gradient: Annotated[Array, np.int32, MAX_WIDTH]
    use_count: int
    uses: Annotated[Array, np.int32, MAX_USES]
    sorted_users: Annotated[Array, np.int32, MAX_USES]
    used_rows: Annotated[Array, np.int32, MAX_USES]
    row_ends: Annotated[Array, np.int32, MAX_ROWS]  # In `sorted_users`; 0 between chunks.
    user_gradients: Annotated[Array, np.int16, (BLANK_USER + 1) * MAX_WIDTH]  # [user][width]
