"""Everything that one searching thread holds."""

from typing import Annotated

import numpy as np

from fishladder_engine.compiled.classic import Classic
from fishladder_engine.compiled.movegen import MAX_MOVES, MoveList
from fishladder_engine.compiled.nnue import Accumulators, Network
from fishladder_engine.compiled.position import Position
from fishladder_engine.limits import FIFTY_MOVES, MATE
from fishladder_engine.margins import Margins
from fishladder_engine.toolkit.records import Array
from fishladder_engine.toolkit.vectors import WORDS

MAX_PLY = 128
MATE_BOUND = MATE - MAX_PLY  # Scores from here on are mates.
MAX_EVALUATION = 20_000
INFINITE = MATE + 1
CORRECTIONS, CORRECTION_SLOTS = 4, 4096
MATERIAL_EVALUATION, NET_EVALUATION, CLASSIC_EVALUATION, RECOMPUTED_EVALUATION = range(4)


class Frame:
    """One ply of the line being searched."""

    position: Position
    move: int  # The move that led here; NO_MOVE after a pass.
    arrival: int  # Its piece and target, as 64 * piece + square.
    raw_evaluation: int
    evaluation: int
    correction: int  # The part of it that was learnt in this game.
    excluded: int
    killer: int
    stage: int
    table_move: int
    noisy_count: int
    pv_length: int
    was_quiet: int  # Whether `move` was, and did not answer a check.
    reduced_by: int  # The plies by which its search was reduced.
    cutoffs: int  # Of this node and those that share its grandparent.
    previews: int  # Whether quiet moves are evaluated before they are picked.
    gain: int  # What the move picked last adds to the evaluation, if it was previewed.
    attacked: int  # By the other side. This and the next two come from `survey`.
    check_squares: Annotated[Array, np.int64, 6]  # By kind.
    unsafe_squares: Annotated[Array, np.int64, 6]
    found: MoveList
    ranks: Annotated[Array, np.int32, MAX_MOVES + WORDS]
    gains: Annotated[Array, np.int16, MAX_MOVES]
    tried: MoveList
    pv: Annotated[Array, np.int16, MAX_PLY]
    accumulators: Accumulators


class Histories:
    """What a game has taught so far about moves, and about the evaluation's errors."""

    quiet: Annotated[Array, np.int16, 8, 4096]
    noisy: Annotated[Array, np.int16, 768, 8]
    correction: Annotated[Array, np.int16, CORRECTIONS, CORRECTION_SLOTS, 2]
    continuation: Annotated[Array, np.int16, 768, 768]


class Budget:
    """`Limits`, with times in nanoseconds."""

    nodes: int
    soft_nodes: int
    depth: int
    movetime: int
    clock: int
    increment: int
    overhead: int
    moves_to_go: int
    first_depth: int


class HashTable:
    address: int
    slots: int


class Search:
    nodes: int
    next_poll: int
    aborted: int
    table: HashTable
    near_table: HashTable  # For quiescence, which cannot wait for main memory.
    age: int
    evaluation: int
    root_depth: int
    deepest: int
    stop: Annotated[Array, np.int64, 1]  # Another thread may set it.
    started: int
    soft_time: int
    deadline: int
    best_move: int
    best_move_nodes: int
    score: int
    depth: int
    budget: Budget
    margins: Margins
    root_moves: MoveList
    keys: Annotated[Array, np.int64, FIFTY_MOVES + MAX_PLY + 1]  # The root's is at FIFTY_MOVES.
    stack: Annotated[Array, Frame, MAX_PLY + 3]  # Plies -1 and -2 wrap round to blank frames.
    histories: Histories
    net: Network
    classic: Classic
