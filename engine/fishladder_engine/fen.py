"""The door for positions: compiled code trusts whatever passes here."""

import chess

from fishladder_engine.errors import InputError

MAX_FEN_LENGTH = 400
_UNREACHABLE_BUT_PLAYABLE = chess.STATUS_IMPOSSIBLE_CHECK


def parse_fen(text: str, chess960: bool = False) -> chess.Board:
    """Read a FEN or an EPD line. Castling rights that only Chess960 allows make it Chess960."""
    if len(text) > MAX_FEN_LENGTH:
        raise InputError(f"a FEN has at most {MAX_FEN_LENGTH} characters")
    words = text.replace(";", " ").split()
    if len(words) < 2:
        raise InputError(f"illegal FEN {text.strip()!r}: it needs a board and a side to move")
    has_operations = len(words) > 4 and words[4][0].isalpha()
    try:
        board = chess.Board(" ".join(words[: 4 if has_operations else 6]), chess960=True)
    except ValueError as error:
        raise InputError(f"illegal FEN: {error}") from None
    check_board(board)
    board.chess960 = chess960 or board.has_chess960_castling_rights()
    return board


def check_board(board: chess.Board) -> None:
    if status := board.status() & ~_UNREACHABLE_BUT_PLAYABLE:
        faults = ", ".join(str(flag.name).lower().replace("_", " ") for flag in status)
        raise InputError(f"illegal FEN {board.fen()!r}: {faults}")
