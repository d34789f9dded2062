"""Reading the two text formats, a line at a time."""

from typing import Annotated

import numpy as np

from fishladder_engine.compiled.movegen import MoveList, legal_moves
from fishladder_engine.compiled.position import NO_MOVE
from fishladder_engine.compiled.row import record_row
from fishladder_engine.toolkit.jit import entry, inline
from fishladder_engine.toolkit.records import ReadOnly
from fishladder_trainer.datasets.examples import Example, Examples
from fishladder_trainer.datasets.faults import Fault
from fishladder_trainer.datasets.notation import NEWLINE, move_word, word
from fishladder_trainer.datasets.scanner import (
    BAR,
    MAX_COUNTER,
    MAX_SCORE,
    MAX_STORED_PLY,
    Scanner,
    letter_at,
    next_number,
    next_word,
    peek,
    read_fen,
    require,
)

SHORTEST_EXAMPLE = 16  # Bytes. No FEN is shorter.
COMMENT, NULL_MOVE = word("#"), word("0000")
_LOSS, _DRAW, _WIN = "0.0 [0.0] 0 0-1", "0.5 [0.5] 1/2 1/2-1/2", "1.0 [1.0] 1 1-0"
RESULT_WORDS = np.array([word(each) for each in f"{_LOSS} {_DRAW} {_WIN}".split()])
SPELLINGS = len(RESULT_WORDS) // 3
FIELD_WORDS = np.array([word(each) for each in ("fen", "move", "score", "ply", "result", "e")])
FEN, MOVE, SCORE, PLY, RESULT, END = range(len(FIELD_WORDS))


class Parser:
    """It lasts from one piece of a file to the next, as a plain position spans several lines."""

    scanner: Scanner
    lines: int
    fields: int  # Those of the unfinished plain position, as bits.
    move: int
    score: int
    result: int  # For White.
    found: MoveList


@inline
def _place(words: Annotated[ReadOnly, np.int64], wanted: int) -> int:
    for place in range(len(words)):
        if words[place] == wanted:
            return place
    return -1


@inline
def _pass_bar(scanner: Scanner) -> None:
    require(scanner, peek(scanner) == BAR, Fault.BARS.value)
    scanner.at += peek(scanner) == BAR


@inline
def _text_line(parser: Parser) -> bool:
    scanner = parser.scanner
    read_fen(scanner)
    _pass_bar(scanner)
    score = next_number(scanner, -MAX_SCORE, MAX_SCORE, Fault.SCORE.value)
    _pass_bar(scanner)
    spelling = _place(RESULT_WORDS, next_word(scanner))
    require(scanner, spelling >= 0, Fault.TEXT_RESULT.value)
    parser.score = -score if scanner.position.turn else score
    parser.move, parser.result = NO_MOVE, spelling // SPELLINGS - 1
    return True


@inline
def _read_move(parser: Parser) -> int:
    named = next_word(parser.scanner)
    for slot in range(legal_moves(parser.scanner.position, parser.found)):
        move = parser.found.moves[slot]
        if named in (move_word(move, False), move_word(move, True)):
            return int(move)
    require(parser.scanner, named == NULL_MOVE, Fault.MOVE.value)
    return NO_MOVE


@inline
def _plain_line(parser: Parser) -> bool:
    """Returns whether it ends a position."""
    scanner = parser.scanner
    field = _place(FIELD_WORDS, next_word(scanner))
    require(scanner, field >= 0, Fault.FIELD.value)
    is_new = not parser.fields >> max(field, 0) & 1
    require(scanner, is_new and (field == FEN or parser.fields != 0), Fault.ORDER.value)
    if scanner.fault:
        return False
    parser.fields |= 1 << field
    if field == FEN:
        read_fen(scanner)
        parser.move = NO_MOVE
    elif field == MOVE:
        parser.move = _read_move(parser)
    elif field == SCORE:
        parser.score = next_number(scanner, -MAX_SCORE, MAX_SCORE, Fault.SCORE.value)
    elif field == PLY:
        scanner.ply = min(next_number(scanner, 0, MAX_COUNTER, Fault.COUNTER.value), MAX_STORED_PLY)
    elif field == RESULT:
        result = next_number(scanner, -1, 1, Fault.PLAIN_RESULT.value)
        parser.result = -result if scanner.position.turn else result
    else:
        is_whole = parser.fields >> SCORE & parser.fields >> RESULT & 1
        require(scanner, is_whole != 0, Fault.INCOMPLETE.value)
        parser.fields = 0
    return field == END


@inline
def _keep(parser: Parser, example: Example) -> None:
    record_row(example.row, parser.scanner.position, parser.scanner.ply, parser.move, parser.score)
    example.result = np.int8(parser.result)


@entry
def parse_lines(parser: Parser, size: int, is_plain: bool, examples: Examples) -> int:
    """Read `size` bytes of the scanner's text, or up to a fault. Returns the examples filled."""
    scanner, count = parser.scanner, 0
    while scanner.at < size:
        parser.lines += 1
        if peek(scanner) != COMMENT and peek(scanner) != NEWLINE:
            is_whole = _plain_line(parser) if is_plain else _text_line(parser)
            require(scanner, peek(scanner) in (COMMENT, NEWLINE), Fault.LEFTOVER.value)
            if scanner.fault:
                break
            if is_whole:
                _keep(parser, examples[count])
                count += 1
        while letter_at(scanner, scanner.at) != NEWLINE:
            scanner.at += 1
        scanner.at += 1
    return count
