"""Games in which at least one side is an outside engine, refereed move by move in Python."""

import time
from array import array
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace

import chess

from fishladder_engine.limits import FIFTY_MOVES, Adjudication, Ending, Limits
from fishladder_engine.player import OutsideEngine, Player
from fishladder_workers.records import (
    NO_SCORE,
    Contest,
    Fault,
    FaultKind,
    GameRecord,
    Pair,
)
from fishladder_workers.uci_client import Forfeit, UciClient

CLOCK_MARGIN = 0.1  # Seconds that a clock may fall below zero, for the lag of a busy machine.
_LEAST_CLOCK = 0.001  # Zero would mean no limit.


class _OwnSeat:
    """Our engine, with the methods of `UciClient`."""

    def __init__(self, player: Player, seat: int, hash_mb: float) -> None:
        from fishladder_engine.searcher import cached_searcher

        self._searcher = cached_searcher(player, seat, hash_mb)

    def new_game(self, opening: chess.Board) -> None:
        self._searcher.new_game()

    def choose(self, board: chess.Board, own: Limits, other: Limits) -> tuple[chess.Move, int]:
        found = self._searcher.search(board, own)
        assert found.move
        return found.move, found.score

    def forfeit(self, kind: FaultKind, detail: str) -> Forfeit:
        return Forfeit(Fault(kind, detail))


Side = tuple[UciClient | _OwnSeat, Limits]


def outside_pairs(contest: Contest, openings: Iterable[chess.Board]) -> Generator[Pair]:
    """The engines start with the first opening, and end when the generator does."""
    sides: list[Side] = []
    with ExitStack() as engines:
        for opening in openings:
            sides = sides or [_side(contest, seat, opening.chess960, engines) for seat in (0, 1)]
            as_white = _play(sides, opening, contest.adjudication)
            yield Pair(opening, (as_white, _play(sides[::-1], opening, contest.adjudication)))


def check_engine(engine: OutsideEngine, chess960: bool = False, patience: float = 10.0) -> None:
    """Raise InputError unless `engine` starts on this machine and takes its options."""
    with closing(UciClient(engine, patience)) as client:
        client.start(chess960)


def _side(contest: Contest, seat: int, chess960: bool, engines: ExitStack) -> Side:
    player, limits = contest.players[seat], contest.limits[seat]
    if isinstance(player, Player):
        return _OwnSeat(player, seat, contest.hash_mb(seat)), limits
    client = engines.enter_context(closing(UciClient(player, contest.patience)))
    client.start(chess960)
    return client, limits


def _play(sides: list[Side], opening: chess.Board, adjudication: Adjudication) -> GameRecord:
    """One game. `sides`, and every list here, holds White and then Black."""
    from fishladder_engine.games import Referee

    board = opening.copy()
    referee = Referee(adjudication)
    seats = [seat for seat, _ in sides]
    limits = [allowed for _, allowed in sides]
    thought = [0.0, 0.0]
    clocks = [allowed.clock for allowed in limits]
    scores = array("h")
    ending, fault, white_score = _ending_by_rule(board), None, 0
    try:
        for mover in (0, 1):
            seats[mover].new_game(opening)
        while not ending:
            mover = 0 if board.turn == chess.WHITE else 1
            started = time.perf_counter()
            move, score = seats[mover].choose(board, limits[mover], limits[1 - mover])
            spent = time.perf_counter() - started
            thought[mover] += spent
            if limits[mover].clock:
                if (left := clocks[mover] - spent) < -CLOCK_MARGIN:
                    ending = Ending.TIME_FORFEIT
                    detail = f"it overstepped its clock by {-left * 1000:.0f} ms"
                    raise seats[mover].forfeit(FaultKind.TIME_LOSS, detail)
                clocks[mover] = left + limits[mover].increment
                limits[mover] = replace(limits[mover], clock=max(clocks[mover], _LEAST_CLOCK))
            board.push(move)
            scores.append(score)
            ending = _ending_by_rule(board)
            if score == NO_SCORE:
                referee = Referee(adjudication)  # Both sides must agree, so the count starts over.
            elif not ending:
                white_score = -score if mover else score
                ending = referee.judge(board.ply() - 1, white_score)
        result = _result(ending, board, white_score)
    except Forfeit as forfeit:
        fault, result = forfeit.fault, 1 if mover else -1
    moves = b"".join(move.pack() for move in board.move_stack[len(opening.move_stack) :])
    return GameRecord(moves, scores, result, ending, fault, (thought[0], thought[1]))


def _ending_by_rule(board: chess.Board) -> Ending:
    if not any(board.generate_legal_moves()):
        return Ending.CHECKMATE if board.is_check() else Ending.STALEMATE
    if board.halfmove_clock >= FIFTY_MOVES:
        return Ending.FIFTY_MOVES
    if board.halfmove_clock >= 8 and board.is_repetition(3):  # No third time comes sooner.
        return Ending.REPETITION
    return Ending.INSUFFICIENT_MATERIAL if board.is_insufficient_material() else Ending.NONE


def _result(ending: Ending, board: chess.Board, white_score: int) -> int:
    if ending is Ending.CHECKMATE:
        return -1 if board.turn == chess.WHITE else 1
    if ending is Ending.ADJUDICATED_WIN:
        return 1 if white_score > 0 else -1
    return 0
