"""Opening books: checked whole before play, and each position kept once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, overload

import chess

from fishladder_engine.errors import InputError
from fishladder_gating.book_formats import Entry, epd_entries, pgn_entries
from fishladder_gating.openings import position_key

MAX_BOOK_BYTES = 256_000_000


@dataclass(frozen=True)
class Book(Sequence[chess.Board]):
    """Boards with the book's moves on their stacks. Kept packed, at a tenth of the memory."""

    entries: tuple[tuple[bytes, bytes], ...]  # The first position, and the moves from it.
    chess960: bool
    duplicates: int

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> chess.Board: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> chess.Board | Self:
        if isinstance(index, slice):
            return type(self)(self.entries[index], self.chess960, 0)
        start, moves = self.entries[index]
        board = chess.Board.from_packed(start, chess960=self.chess960)
        for at in range(0, len(moves), 2):
            board.push(chess.Move.from_packed(moves[at : at + 2]))
        return board


def read_book(path: Path, chess960: bool = False, plies: int | None = None) -> Book:
    """Read EPD, FEN or PGN (of each game, the first `plies` moves), or raise InputError.

    A book is Chess960 if the caller or a Variant tag says so, or if most positions need it.
    """
    try:
        return _collect(_entries(path, plies), chess960)
    except InputError as error:
        raise InputError(f"book {path}: {error}") from None
    except OSError as error:
        raise InputError(f"book {path}: {error.strerror}") from None


def _entries(path: Path, plies: int | None) -> Iterator[Entry]:
    if path.stat().st_size > MAX_BOOK_BYTES:
        raise InputError(f"it is larger than {MAX_BOOK_BYTES // 10**6} MB; use a part of it")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_BOOK_BYTES)
    if "\0" in text:
        raise InputError("it is not UTF-8 text: unpack it, or save it as EPD or PGN in UTF-8")
    if path.suffix.lower() == ".pgn" or text.lstrip().startswith(("[", "1.")):
        return pgn_entries(text, plies)
    return epd_entries(text.split("\n"))


def _collect(entries: Iterable[Entry], chess960: bool) -> Book:
    positions: dict[bytes, tuple[bytes, bytes]] = {}
    lines_needing_chess960 = []
    count = 0
    for entry in entries:
        count += 1
        board = entry.board
        if board.is_game_over() or board.is_fifty_moves() or board.is_repetition(3):
            raise InputError(f"line {entry.line}: the game is already over in {board.fen()}")
        start = board.root() if board.move_stack else board
        if start.has_chess960_castling_rights():
            lines_needing_chess960.append(entry.line)
        chess960 = chess960 or entry.says_chess960
        moves = b"".join(move.pack() for move in board.move_stack)
        positions.setdefault(position_key(board), (start.pack(), moves))
    if not positions:
        raise InputError("line 1: it holds no position")
    # A few such lines among many are more likely mistakes than Chess960.
    chess960 = chess960 or len(lines_needing_chess960) > count / 2
    if lines_needing_chess960 and not chess960:
        raise InputError(
            f"line {lines_needing_chess960[0]}: its castling rights are possible only in "
            "Chess960; correct them, or ask for Chess960"
        )
    return Book(tuple(positions.values()), chess960, duplicates=count - len(positions))
