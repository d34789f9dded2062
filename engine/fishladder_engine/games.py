"""Playing whole games: between two searchers, or one against itself for training data."""

import functools
import random
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import chess
import numpy as np

from fishladder_engine.boards import decode_move, set_game
from fishladder_engine.compiled.game import (
    Judge,
    Table,
    adjudicate,
    glance,
    play_out,
    play_randomly,
)
from fishladder_engine.compiled.row import Row
from fishladder_engine.errors import InputError
from fishladder_engine.limits import Adjudication, Ending, Limits
from fishladder_engine.margins import SHALLOW_MARGINS, with_margins
from fishladder_engine.player import MATERIAL, Player
from fishladder_engine.searcher import Searcher, budget_of, cached_searcher
from fishladder_engine.toolkit.records import Array, dtype_of, new

ROW = dtype_of(Row)
RANDOM_PLIES, RANDOM_PLIES_AFTER_BOOK = (8, 9), (2, 3)
MAX_RANDOM_PLIES = 200
MAX_FIRST_PLY = 30_000
OPENING_ATTEMPTS = 1000
OPENING_CHECK = Limits(nodes=600)
HARD_NODES_FACTOR, MIN_HARD_NODES = 8, 2000
# In so small a search, the first iterations cost more than they save the last.
SHALLOW_NODES, NODES_TO_SKIP_A_DEPTH = 1000, (10, 30, 150, 400)
TABLE_BYTES_PER_NODE = 512  # A table for a few dozen moves' nodes stays in the CPU's cache.
MIN_TABLE_MB, MAX_TABLE_MB = 0.125, 16
# Close positions teach the most. A few games go on, so that the net also learns to finish.
EARLY_END = Adjudication(700, 4, 20, 10, 60)
LONG_GAME_SHARE = 0.1


@dataclass(frozen=True)
class Game:
    rows: Array  # A `Row` for each move played.
    result: int  # For White: 1, 0 or -1.
    ending: Ending
    nodes: int

    @property
    def moves(self) -> Array:
        return self.rows["move"]

    @property
    def scores(self) -> Array:
        """From the mover's side. `searcher.mate_in` tells which are mates."""
        return self.rows["score"]

    def chess_moves(self, board: chess.Board) -> list[chess.Move]:
        return [decode_move(code, board.chess960) for code in self.moves.tolist()]


class Referee:
    """The adjudication of compiled games, for games that are played move by move."""

    def __init__(self, rules: Adjudication) -> None:
        self._judge = new(Judge)
        self._judge.rules = astuple(rules)  # type: ignore[assignment]

    def judge(self, ply: int, white_score: int) -> Ending:
        """An adjudicated win goes to the side that this last score favours."""
        return Ending(adjudicate(self._judge, ply, white_score))


def play_game(
    white: Searcher,
    black: Searcher,
    board: chess.Board,
    limits: tuple[Limits, Limits],
    adjudication: Adjudication,
) -> Game:
    """Both searchers start afresh, so without a clock the game always goes the same way."""
    table = _new_table(limits, adjudication)
    _set_up(table, board)
    return _play(table, white, black)


def selfplay_games(
    player: Player, seed: str, nodes: int, book: Sequence[str] = (), chess960: bool = False
) -> Iterator[Game]:
    """Endless games at a soft node limit, each from a few random moves."""
    limits = Limits(soft_nodes=nodes, nodes=max(HARD_NODES_FACTOR * nodes, MIN_HARD_NODES))
    if nodes < SHALLOW_NODES:
        player = with_margins(player, SHALLOW_MARGINS | dict(player.margins))
        limits = replace(limits, first_depth=1 + bisect(NODES_TO_SKIP_A_DEPTH, nodes))
    table_mb = min(max(nodes * TABLE_BYTES_PER_NODE / 2**20, MIN_TABLE_MB), MAX_TABLE_MB)
    searcher = cached_searcher(player, 0, table_mb)
    short, long = (_new_table((limits, limits), rules) for rules in (EARLY_END, Adjudication()))
    start = new(Table)
    _set_up(start, chess.Board())
    rng, failures = random.Random(seed), 0
    while failures < OPENING_ATTEMPTS:
        if book:
            _set_up(start, chess.Board(rng.choice(book), chess960=True))
        elif chess960:
            _set_up(start, chess.Board.from_chess960_pos(rng.randrange(960)))
        table = long if rng.random() < LONG_GAME_SHARE else short
        table.position, table.first_ply = start.position, start.first_ply
        plies = rng.choice(RANDOM_PLIES_AFTER_BOOK if book else RANDOM_PLIES)
        failures += 1
        if play_randomly(table, rng.getrandbits(63), plies):
            game = _play(table, searcher, searcher)
            failures = 0 if game.rows["quiet"].any() else failures
            yield game
    raise InputError("the book's positions lead to no games worth learning from")


def random_opening(
    seed: int, plies: int, board: chess.Board | None = None, max_score: int = 200
) -> chess.Board:
    """`board` after seeded random moves that change its score by at most `max_score`."""
    if not 0 <= plies <= MAX_RANDOM_PLIES:
        raise InputError(f"an opening has at most {MAX_RANDOM_PLIES} random plies")
    rng, table, start = random.Random(seed), *_opening_tables()
    opening = board.copy() if board else chess.Board()
    _set_up(start, opening)
    table.position = start.position
    before = _white_score(table) if board else 0
    for _ in range(OPENING_ATTEMPTS):
        table.position = start.position
        goes_on = play_randomly(table, rng.getrandbits(63), plies)
        if goes_on and abs(_white_score(table) - before) <= max_score:
            for code in table.rows["move"][:plies].tolist():
                opening.push(decode_move(code, opening.chess960))
            return opening
    raise InputError(f"no playable opening follows from {opening.fen()}")


@functools.cache
def _opening_tables() -> tuple[Table, Table]:
    return _new_table((OPENING_CHECK, OPENING_CHECK), Adjudication()), new(Table)


def _white_score(table: Table) -> int:
    judge = cached_searcher(MATERIAL, -1, 0.01)
    judge.new_game()
    return glance(table, judge.state)


def _new_table(limits: tuple[Limits, Limits], adjudication: Adjudication) -> Table:
    table = new(Table)
    table.judge.rules = astuple(adjudication)  # type: ignore[assignment]
    table.budgets[:] = [budget_of(each) for each in limits]
    return table


def _set_up(table: Table, board: chess.Board) -> None:
    set_game(table.position, table.keys, board)
    table.first_ply = min(board.ply(), MAX_FIRST_PLY)


def _play(table: Table, white: Searcher, black: Searcher) -> Game:
    for searcher in {white, black}:
        searcher.new_game()
    ending = Ending(play_out(table, white.state, black.state))
    rows = np.frombuffer(table.rows[: table.plies].tobytes(), ROW)
    return Game(rows, int(table.result), ending, int(table.nodes))
