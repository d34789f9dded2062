"""What can be wrong with a line or a record. Compiled code returns the number."""

from enum import IntEnum, auto


class Fault(IntEnum):
    BOARD = auto()
    PIECE = auto()
    KINGS = auto()
    CROWDED = auto()
    BACK_RANK_PAWN = auto()
    OPPOSITE_CHECK = auto()
    TURN = auto()
    CASTLING = auto()
    EN_PASSANT = auto()
    COUNTER = auto()
    BARS = auto()
    SCORE = auto()
    TEXT_RESULT = auto()
    PLAIN_RESULT = auto()
    MOVE = auto()
    FIELD = auto()
    ORDER = auto()
    INCOMPLETE = auto()
    LEFTOVER = auto()
    RECORD = auto()


MESSAGES: dict[int, str] = {
    Fault.BOARD: "expected a FEN, with eight ranks of eight squares",
    Fault.PIECE: "a piece code is unknown",
    Fault.KINGS: "each side must have one king",
    Fault.CROWDED: "a side has more than 16 pieces or 8 pawns",
    Fault.BACK_RANK_PAWN: "a pawn stands on the first or last rank",
    Fault.OPPOSITE_CHECK: "the side that is not to move is in check",
    Fault.TURN: "the side to move must be w or b",
    Fault.CASTLING: "the castling rights do not fit the kings and rooks",
    Fault.EN_PASSANT: "the en passant field must be - or the square that a pawn has just passed",
    Fault.COUNTER: "a move counter must be a whole number",
    Fault.BARS: "expected FEN | score | result",
    Fault.SCORE: "the score must be a whole number within ±32,767",
    Fault.TEXT_RESULT: "the result must be 1.0, 0.5 or 0.0, from White's side",
    Fault.PLAIN_RESULT: "the result must be 1, 0 or -1, from the mover's side",
    Fault.MOVE: "the move is not legal in its position",
    Fault.FIELD: "expected fen, move, score, ply, result or e",
    Fault.ORDER: "a position begins with fen, has each field once, and ends with e",
    Fault.INCOMPLETE: "the position lacks its score or its result",
    Fault.LEFTOVER: "there is more after the last value",
    Fault.RECORD: "its result or its king squares are not those of a bullet record",
}
