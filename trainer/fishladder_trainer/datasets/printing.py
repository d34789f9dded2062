"""Writing the two text formats."""

from fishladder_engine.compiled.position import EMPTY, Position, piece_on
from fishladder_engine.toolkit.bits import highest, int8s_at
from fishladder_engine.toolkit.jit import entry, inline, jit
from fishladder_trainer.datasets.examples import Example, Examples, load_example
from fishladder_trainer.datasets.notation import (
    FILE_LETTER,
    KING_SIDE,
    LOWER_CASE,
    MINUS,
    PIECE_LETTERS,
    QUEEN_SIDE,
    SLASH,
    SPACE,
    ZERO,
    move_word,
    outer_rook,
    square_word,
    word,
)

LONGEST_EXAMPLE = 192  # Bytes, with every field as long as a row can make it.
TURNS = word(" w "), word(" b ")
BAR, RESULTS = word(" | "), (word(" | 0.0\n"), word(" | 0.5\n"), word(" | 1.0\n"))
FEN, MOVE, SCORE, PLY, RESULT, END = map(
    word, ("fen ", "\nmove ", "\nscore ", "\nply ", "\nresult ", "\ne\n")
)


class Printer:
    text: int  # The address to write to.
    at: int
    position: Position


@inline
def _put(printer: Printer, letters: int) -> None:
    while letters > 0:
        int8s_at(printer.text)[printer.at] = letters
        printer.at += 1
        letters >>= 8


@jit
def _put_number(printer: Printer, number: int) -> None:
    letters, rest = ZERO + abs(number) % 10, abs(number) // 10
    while rest:
        letters, rest = letters << 8 | ZERO + rest % 10, rest // 10
    _put(printer, letters << 8 | MINUS if number < 0 else letters)


@inline
def _put_board(printer: Printer) -> None:
    for rank in range(7, -1, -1):
        gap = 0
        for file in range(8):
            piece = piece_on(printer.position, 8 * rank + file)
            if piece == EMPTY:
                gap += 1
            else:
                _put(printer, ZERO + gap if gap else 0)
                _put(printer, PIECE_LETTERS[piece])
                gap = 0
        _put(printer, ZERO + gap if gap else 0)
        _put(printer, SLASH if rank else 0)


@inline
def _put_castling(printer: Printer) -> None:
    """X-FEN: a rook's file is named only where K or Q would mean another rook."""
    position = printer.position
    _put(printer, 0 if position.castling else MINUS)
    for side in range(2):
        files = position.castling >> 56 * side & 0xFF
        while files:
            file = highest(files)
            letter = FILE_LETTER + file
            for wing in (KING_SIDE, QUEEN_SIDE):
                letter = wing if outer_rook(position, side, wing) == 56 * side + file else letter
            _put(printer, letter if side else letter ^ LOWER_CASE)
            files ^= 1 << file


@jit
def _put_fen(printer: Printer, example: Example) -> None:
    position = printer.position
    _put_board(printer)
    _put(printer, TURNS[position.turn])
    _put_castling(printer)
    _put(printer, SPACE | (square_word(position.en_passant) if position.en_passant else MINUS) << 8)
    _put(printer, SPACE)
    _put_number(printer, int(example.row.halfmove))
    _put(printer, SPACE)
    _put_number(printer, int(example.row.ply) // 2 + 1)


@entry
def print_examples(printer: Printer, examples: Examples, is_plain: bool) -> int:
    """Returns the number of an impossible row, or -1."""
    for number in range(len(examples)):
        example = examples[number]
        if not load_example(printer.position, example):
            return number
        row, sign = example.row, 1 - 2 * example.row.turn
        _put(printer, FEN if is_plain else 0)
        _put_fen(printer, example)
        if is_plain:
            _put(printer, MOVE)
            _put(printer, move_word(row.move, False))
            _put(printer, SCORE)
            _put_number(printer, row.score)
            _put(printer, PLY)
            _put_number(printer, row.ply)
            _put(printer, RESULT)
            _put_number(printer, sign * example.result)
            _put(printer, END)
        else:
            _put(printer, BAR)
            _put_number(printer, sign * row.score)
            _put(printer, RESULTS[example.result + 1])
    return -1
