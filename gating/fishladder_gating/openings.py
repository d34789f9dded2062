"""Endless streams of openings in which no position comes twice.

At fixed nodes a repeated opening is the same two games again, and counting them twice makes
noise look significant.
"""

import itertools
import random
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum

import chess

from fishladder_engine.errors import InputError

RANDOM_PLIES = 8
BOOK_EXTENSION_PLIES = 2
_REPEATS_PER_EXTRA_MOVE = 16
_MAX_REPEATS = 512
_CHESS960_STARTS = 960


class Purpose(StrEnum):
    """Gates and ratings split all positions between them, so they can never share a game.

    With a book they split by a hash of the position, and without one by the side to move.
    """

    GATE = "gate"
    RATING = "rating"
    MATCH = "match"


def position_key(board: chess.Board) -> bytes:
    """The same for twins that differ in move counters or in an unusable en passant square."""
    return board.pack(en_passant="legal", ignore_counters=True)


def opening_stream(
    seed: int,
    purpose: Purpose,
    label: str = "",
    book: Sequence[chess.Board] = (),
    chess960: bool = False,
) -> Iterator[chess.Board]:
    """The book in shuffled order, then its positions with random moves added, without end.

    With no book, random moves from the start. The stream follows from the arguments and the
    engine's version. Give each match of a run its own `label`, such as "12" for a gate and
    "12-9" for a rating match. The seeds share nothing with those of self-play.
    """
    draws = random.Random(f"openings/{seed}/{purpose}/{label}")
    seen: set[bytes] = set()

    def take(board: chess.Board) -> bool:
        key = position_key(board)
        if key in seen or (book and not _serves(purpose, key)):
            return False
        seen.add(key)
        return True

    order = draws.sample(range(len(book)), len(book))
    yield from filter(take, (book[index] for index in order))

    # Imported here because it loads the compiled engine, which a long enough book never needs.
    from fishladder_engine.games import random_opening

    roots = (book[index] for index in itertools.cycle(order)) if book else _starts(draws, chess960)
    plies = BOOK_EXTENSION_PLIES if book else RANDOM_PLIES + (purpose is Purpose.RATING)
    repeats = 0
    for root in roots:
        with suppress(InputError):  # No playable line follows from some positions of some books.
            board = random_opening(draws.getrandbits(62), plies, root)
            if take(board):
                repeats = 0
                yield board
                continue
        repeats += 1
        if repeats == _MAX_REPEATS:
            raise InputError("the book has run out, and random moves lead to no new position")
        if repeats % _REPEATS_PER_EXTRA_MOVE == 0:
            plies += 2  # The side to move stays.


def _serves(purpose: Purpose, key: bytes) -> bool:
    owner = Purpose.GATE if zlib.crc32(key) % 2 else Purpose.RATING
    return purpose in (owner, Purpose.MATCH)


def _starts(draws: random.Random, chess960: bool) -> Iterator[chess.Board | None]:
    while chess960:
        yield chess.Board.from_chess960_pos(draws.randrange(_CHESS960_STARTS))
    yield from itertools.repeat(None)
