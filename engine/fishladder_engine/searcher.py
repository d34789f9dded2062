"""The engine as Python sees it. Importing this compiles it, the first time on a machine."""

import functools
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass

import chess
import numpy as np

from fishladder_engine.boards import decode_move, encode_move, set_game
from fishladder_engine.classic import weights_of
from fishladder_engine.compiled.classic import load_classic
from fishladder_engine.compiled.deepening import MAX_DEPTH, deepen, prepare, start_clock
from fishladder_engine.compiled.node import evaluate_line
from fishladder_engine.compiled.perft import leaves_after
from fishladder_engine.compiled.state import (
    CLASSIC_EVALUATION,
    MATE_BOUND,
    MATERIAL_EVALUATION,
    MAX_PLY,
    NET_EVALUATION,
    RECOMPUTED_EVALUATION,
    Histories,
    Search,
)
from fishladder_engine.errors import InputError
from fishladder_engine.limits import MATE, Limits
from fishladder_engine.loading import load_net
from fishladder_engine.margins import Margins
from fishladder_engine.player import Player
from fishladder_engine.toolkit.records import Array, aligned_zeros, new

EVALUATIONS = {
    "material": MATERIAL_EVALUATION,
    "classic": CLASSIC_EVALUATION,
    "net": NET_EVALUATION,
    "recomputed": RECOMPUTED_EVALUATION,
}
MAX_PERFT_DEPTH = 12
NEAR_SLOTS = 2**15  # 256 KB, for the L2 cache. A table of up to four times that serves as both.
_TIMES = ("movetime", "clock", "increment", "overhead")
_FOREVER = 2**55  # Larger budgets could overflow when they are scaled.


@dataclass(frozen=True)
class SearchResult:
    move: chess.Move | None  # None if the game is over.
    score: int  # Centipawns for the side to move.
    mate: int | None  # In moves; negative if the side to move is mated.
    depth: int
    selective_depth: int
    nodes: int
    seconds: float
    pv: tuple[chess.Move, ...]


def mate_in(score: int) -> int | None:
    if abs(score) < MATE_BOUND:
        return None
    return (MATE - score + 1) // 2 if score > 0 else -((MATE + score) // 2)


@functools.lru_cache(maxsize=8)
def budget_of(limits: Limits) -> tuple[int, ...]:
    """The fields of a compiled `Budget`."""
    values = (value * 10**9 if name in _TIMES else value for name, value in asdict(limits).items())
    return tuple(int(max(0, min(value, _FOREVER))) for value in values)


class Searcher:
    """One thread's search, with its hash table and histories."""

    def __init__(self, player: Player, hash_mb: float = 16) -> None:
        if player.evaluation not in EVALUATIONS:
            raise InputError(f"the engine has no {player.evaluation!r} evaluation")
        self.player = player
        self.state = new(Search)
        self.state.evaluation = EVALUATIONS[player.evaluation]
        self.state.margins = astuple(Margins(**dict(player.margins)))  # type: ignore[assignment]
        self._rows = load_net(self.state.net, player.data) if player.arch else None
        if player.evaluation == "classic":
            load_classic(self.state.classic, weights_of(player))
        self.use_table(aligned_zeros(max(int(hash_mb * 2**17), 1), np.int64))
        self._root = self.state.stack.view(np.recarray)[0]
        self._histories = [
            getattr(self.state.histories, name) for name in Histories.__annotations__
        ]
        self._chess960, self._started = False, 0.0

    def use_table(self, table: Array) -> None:
        """Searchers that share a table help each other."""
        is_large = len(table) > 4 * NEAR_SLOTS
        self.table, self._near = table, aligned_zeros(NEAR_SLOTS if is_large else 0, np.int64)
        near = self._near if is_large else table
        for record, array in ((self.state.table, table), (self.state.near_table, near)):
            record.address, record.slots = array.ctypes.data, len(array)

    def new_game(self) -> None:
        """Forget all, so that what follows does not depend on what went before."""
        for array in (self.table, self._near, *self._histories):
            array.view(np.uint8).fill(0)  # Bytes are filled by memset.
        self.state.stack["killer"] = 0  # Quiescence reads those of plies that it never cleared.
        self.state.age = self.state.stop[0] = 0

    def evaluate(self, board: chess.Board, line: Sequence[chess.Move] = (), head: int = 0) -> int:
        """The raw static evaluation, after `line` (legal moves or passes) if there is one.

        Heads 1 to 3 of a `+wdl` net are the logits of loss, draw and win, times 400.
        """
        arch = self.player.arch
        if len(line) >= MAX_PLY or not 0 <= head < (arch.outputs if arch else 1):
            raise ValueError("the line is too long, or the net has no such head")
        board = board.copy(stack=False)
        set_game(self._root.position, self.state.keys, board)
        for ply, move in enumerate(line):
            self._root.pv[ply] = encode_move(board, move)
            board.push(move)
        self._root.pv_length = len(line)
        return evaluate_line(self.state, head)

    def search(self, board: chess.Board, limits: Limits) -> SearchResult:
        if self.begin(board, limits):
            deepen(self.state, 1, MAX_DEPTH)
        return self.result()

    def begin(self, board: chess.Board, limits: Limits) -> int:
        """Set up a search for `deepen`. Returns the number of legal moves."""
        self._chess960, self._started = board.chess960, time.monotonic()
        set_game(self._root.position, self.state.keys, board)
        self.state.stop[0] = 0
        self.state.budget = budget_of(limits)  # type: ignore[assignment]
        return prepare(self.state)

    def restart_clock(self, limits: Limits) -> None:
        """Give a running search new limits, counted from now."""
        self.state.budget = budget_of(limits)  # type: ignore[assignment]
        start_clock(self.state)

    def stop(self) -> None:
        """End the search that another thread is running."""
        self.state.stop[0] = 1

    def result(self) -> SearchResult:
        state, root = self.state, self._root
        codes = root.pv[: root.pv_length].tolist() or [int(state.best_move)]
        pv = tuple(decode_move(code, self._chess960) for code in codes if code)
        score, depth = int(state.score), int(state.depth)
        return SearchResult(
            move=pv[0] if pv else None,
            score=score,
            mate=mate_in(score),
            depth=depth,
            selective_depth=max(int(state.deepest), depth),
            nodes=int(state.nodes),
            seconds=time.monotonic() - self._started,
            pv=pv,
        )

    def perft(self, depth: int) -> Iterator[tuple[chess.Move, int]]:
        """After `begin`: each root move, with the number of lines of that depth that it starts."""
        if not 1 <= depth <= MAX_PERFT_DEPTH:
            raise ValueError(f"no perft of depth {depth}")
        listed = self.state.root_moves
        for code in listed.moves[: listed.count].tolist():
            yield decode_move(code, self._chess960), leaves_after(self.state, code, depth - 1)


@functools.lru_cache(maxsize=4)
def cached_searcher(player: Player, seat: int = 0, hash_mb: float = 16) -> Searcher:
    """Spares a worker the loading of a net. Two seats let a player meet itself."""
    return Searcher(player, hash_mb)
