"""Reading words, numbers and FENs in compiled code. A step that fails notes a `Fault`."""

import numpy as np

from fishladder_engine.compiled.attacks import PAWN_ATTACKS
from fishladder_engine.compiled.position import (
    EMPTY,
    PAWN,
    Position,
    en_passant_is_safe,
    king_square,
    mover,
    occupancy,
    piece_on,
)
from fishladder_engine.limits import FIFTY_MOVES
from fishladder_engine.toolkit.bits import int8s_at, squares
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_trainer.datasets.examples import settle
from fishladder_trainer.datasets.faults import Fault
from fishladder_trainer.datasets.notation import (
    FILE_LETTER,
    KING_SIDE,
    LOWER_CASE,
    MINUS,
    NEWLINE,
    PIECE_LETTERS,
    QUEEN_SIDE,
    SLASH,
    SPACE,
    ZERO,
    home_rooks,
    outer_rook,
    square_word,
)

TAB, BAR, PLUS, WHITE, BLACK, CAPITAL_A, CAPITAL_Z = b"\t|+wbAZ"
MAX_SCORE, MAX_COUNTER, MAX_STORED_PLY = 32_767, 10**9, 30_000
PIECE_OF_LETTER = np.full(256, -1, np.int8)
PIECE_OF_LETTER[PIECE_LETTERS] = np.arange(len(PIECE_LETTERS))


class Scanner:
    text: int  # The address of whole lines, each with its newline.
    at: int
    start: int  # Of the last word.
    fault: int
    position: Position
    ply: int


@inline
def require(scanner: Scanner, holds: bool, fault: int) -> None:
    if not (holds or scanner.fault):
        scanner.fault = fault


@inline
def letter_at(scanner: Scanner, place: int) -> int:
    return int(int8s_at(scanner.text)[place] & 0xFF)


@inline
def peek(scanner: Scanner) -> int:
    """Skip blanks, and return the next character."""
    while letter_at(scanner, scanner.at) == SPACE or letter_at(scanner, scanner.at) == TAB:
        scanner.at += 1
    return letter_at(scanner, scanner.at)


@inline
def has_word(scanner: Scanner) -> bool:
    return peek(scanner) != BAR and peek(scanner) != NEWLINE


@jit
def next_word(scanner: Scanner) -> int:
    """Pass a word, and return it in lower case as `notation.word` does; -1 if it is too long."""
    peek(scanner)
    packed, start, at = 0, scanner.at, scanner.at
    while letter_at(scanner, at) > SPACE and letter_at(scanner, at) != BAR:
        letter = letter_at(scanner, at)
        letter |= LOWER_CASE if CAPITAL_A <= letter <= CAPITAL_Z else 0
        packed |= letter << 8 * (at - start & 7)
        at += 1
    scanner.start, scanner.at = start, at
    return packed if at - start <= 8 else -1


@jit
def next_number(scanner: Scanner, lowest: int, highest: int, fault: int) -> int:
    next_word(scanner)
    sign, value = letter_at(scanner, scanner.start), 0
    first = scanner.start + (sign in (MINUS, PLUS))
    for place in range(first, scanner.at):
        digit = letter_at(scanner, place) - ZERO
        require(scanner, 0 <= digit <= 9, fault)
        value = min(10 * value + (digit & 15), MAX_COUNTER + 1)
    value = -value if sign == MINUS else value
    require(scanner, first < scanner.at and lowest <= value <= highest, fault)
    return value


@inline
def _read_board(scanner: Scanner) -> None:
    next_word(scanner)
    board, rank, file, after_gap = scanner.position.board, 7, 0, False
    for square in range(64):
        board[square] = EMPTY
    for place in range(scanner.start, scanner.at):
        letter = letter_at(scanner, place)
        is_gap = 1 <= letter - ZERO <= 8
        if letter == SLASH and file == 8 and rank:
            rank, file = rank - 1, 0
        elif is_gap and not after_gap:
            file += letter - ZERO
        elif PIECE_OF_LETTER[letter] >= 0 and file < 8:
            board[8 * rank + file] = PIECE_OF_LETTER[letter]
            file += 1
        else:
            require(scanner, False, Fault.BOARD.value)
        after_gap = is_gap
    require(scanner, rank == 0 and file == 8, Fault.BOARD.value)


@inline
def _read_castling(scanner: Scanner) -> None:
    """As KQkq, or as the rooks' files."""
    position = scanner.position
    if next_word(scanner) == MINUS:
        return
    for place in range(scanner.start, scanner.at):
        side = int(letter_at(scanner, place) & LOWER_CASE != 0)
        letter, rook = letter_at(scanner, place) | LOWER_CASE, -1
        if letter in (KING_SIDE, QUEEN_SIDE):
            rook = outer_rook(position, side, letter)
        elif 0 <= letter - FILE_LETTER < 8:
            rook = 56 * side + letter - FILE_LETTER
        is_home = rook >= 0 and king_square(position, side) >> 3 == 7 * side
        has_rook = is_home and home_rooks(position, side) >> rook & 1 != 0
        require(scanner, has_rook, Fault.CASTLING.value)
        position.castling |= 1 << (rook & 63)


@inline
def _read_en_passant(scanner: Scanner) -> None:
    """The square is kept only if a capture on it is legal."""
    position, side, named = scanner.position, mover(scanner.position), next_word(scanner)
    if named == MINUS:
        return
    target = (40 - 24 * side) + ((named & 0xFF) - FILE_LETTER & 7)
    is_passed = piece_on(position, target ^ 8) == 2 * PAWN + (side ^ 1)
    is_empty = not occupancy(position) >> target & 1
    require(
        scanner, named == square_word(target) and is_passed and is_empty, Fault.EN_PASSANT.value
    )
    for taker in squares(PAWN_ATTACKS[side ^ 1, target] & position.kinds[PAWN]):
        if position.sides[side] >> taker & 1 and en_passant_is_safe(position, taker, target):
            position.en_passant = target


@jit
def read_fen(scanner: Scanner) -> None:
    """The fields after the side to move may be left out."""
    position = scanner.position
    _read_board(scanner)
    turn = next_word(scanner)
    require(scanner, turn in (WHITE, BLACK), Fault.TURN.value)
    position.turn = scanner.ply = int(turn == BLACK)
    position.castling = position.en_passant = position.halfmove = 0
    scanner.fault = scanner.fault or settle(position)
    if scanner.fault:
        return
    if has_word(scanner):
        _read_castling(scanner)
    if has_word(scanner):
        _read_en_passant(scanner)
    if has_word(scanner):
        halfmove = next_number(scanner, 0, MAX_COUNTER, Fault.COUNTER.value)
        position.halfmove = min(halfmove, FIFTY_MOVES)
    if has_word(scanner):
        fullmove = next_number(scanner, 0, MAX_COUNTER, Fault.COUNTER.value)
        scanner.ply = min(2 * max(fullmove - 1, 0) + position.turn, MAX_STORED_PLY)
