"""Playing against a generation, or asking it about a position, within a small CPU allowance."""

import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import chess
from fastapi import APIRouter, Depends, HTTPException, Query, Request

from fishladder_engine.errors import InputError
from fishladder_engine.fen import parse_fen
from fishladder_engine.limits import Limits
from fishladder_services.players import generation_player
from fishladder_services.web.site import MAX_NUMBER, ThisSite, problems
from fishladder_storage.records import Generation
from fishladder_storage.run_folder import RunFolder

if TYPE_CHECKING:
    from fishladder_engine.searcher import Searcher

MAX_NODES = 300_000
_SHARE_OF_A_CORE = 0.05  # For all visitors together.
_SAVED_SECONDS = 2.0  # What they may use in a burst.
_LEAST_CHARGE_SECONDS = 0.02
_MAX_PLIES = 600

router = APIRouter(prefix="/api", tags=["play"])


@dataclass
class Position:
    fen: str
    legal_moves: list[str]  # In UCI notation.
    history: str  # The moves so far, in SAN.
    outcome: str | None  # Such as "1-0, checkmate".


@dataclass
class Analysis:
    evaluation: int  # Static, in centipawns for the side to move.
    score: int  # The search's, likewise.
    mate: int | None  # In moves; negative if the side to move is mated.
    move: str
    line: str
    depth: int
    nodes: int


class Analyst:
    """One search at a time, and none while the allowance is spent."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._busy = threading.Lock()
        self._allowance, self._counted_at = _SAVED_SECONDS, time.monotonic()
        self._loaded: tuple[int, Searcher] | None = None

    def analyse(self, generation: Generation, board: chess.Board, nodes: int) -> Analysis:
        if not self._busy.acquire(blocking=False):
            raise _busy(1)
        try:
            now = time.monotonic()
            earned, self._counted_at = (now - self._counted_at) * _SHARE_OF_A_CORE, now
            self._allowance = min(_SAVED_SECONDS, self._allowance + earned)
            if self._allowance <= 0:
                raise _busy(1 + int(-self._allowance / _SHARE_OF_A_CORE))
            return self._search(generation, board, nodes)
        finally:
            self._busy.release()

    def _search(self, generation: Generation, board: chess.Board, nodes: int) -> Analysis:
        from fishladder_engine.searcher import Searcher

        started = time.thread_time()
        if not self._loaded or self._loaded[0] != generation.number:
            self._loaded = generation.number, Searcher(generation_player(self._folder, generation))
        searcher = self._loaded[1]
        searcher.new_game()
        evaluation = searcher.evaluate(board)
        found = searcher.search(board, Limits(nodes=nodes))
        self._allowance -= max(time.thread_time() - started, _LEAST_CHARGE_SECONDS)
        assert found.move
        move, line = board.uci(found.move), board.variation_san(found.pv)
        return Analysis(evaluation, found.score, found.mate, move, line, found.depth, found.nodes)


def _busy(seconds: int) -> HTTPException:
    detail = f"searches are rationed, to spare the run: try again in {seconds} s"
    return HTTPException(429, detail, {"Retry-After": str(seconds)})


def _board(
    fen: Annotated[str, Query(max_length=200)] = chess.STARTING_FEN,
    moves: Annotated[str, Query(max_length=6 * _MAX_PLIES, description="UCI, spaced.")] = "",
    chess960: bool = False,
) -> chess.Board:
    board = parse_fen(fen, chess960)
    for word in moves.split():
        try:
            move = board.parse_uci(word)
        except ValueError:
            move = chess.Move.null()
        if not move:
            raise InputError(f"{word!r} is not a legal move in {board.fen()}")
        board.push(move)
    return board


Board = Annotated[chess.Board, Depends(_board)]


@router.get("/position")
def position(board: Board) -> Position:
    """The position after some moves, with the legal replies."""
    outcome = _outcome(board)
    legal = [] if outcome else [board.uci(move) for move in board.legal_moves]
    return Position(board.fen(), legal, board.root().variation_san(board.move_stack), outcome)


@router.get("/analysis", responses=problems({429: "Too many searches. See `Retry-After`."}))
def analysis(
    site: ThisSite,
    request: Request,
    board: Board,
    generation: Annotated[int, Query(ge=0, le=MAX_NUMBER)],
    nodes: Annotated[int, Query(ge=1, le=MAX_NODES)] = 50_000,
) -> Analysis:
    """A generation's evaluation of a position, and its best line."""
    if outcome := _outcome(board):
        raise InputError(f"the game is over: {outcome}")
    with site.folder.ledger() as ledger:
        player = ledger.generation(generation)
    analyst: Analyst = request.app.state.analyst
    return analyst.analyse(player, board, nodes)


def _outcome(board: chess.Board) -> str | None:
    if ended := board.outcome():
        return f"{ended.result()}, {ended.termination.name.lower().replace('_', ' ')}"
    if board.is_repetition():
        return "1/2-1/2, repetition"
    return "1/2-1/2, fifty moves" if board.is_fifty_moves() else None
