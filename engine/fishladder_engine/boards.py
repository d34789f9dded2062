"""Between python-chess and the compiled engine's positions and moves."""

import chess
import numpy as np

from fishladder_engine.compiled.position import (
    CASTLING,
    EN_PASSANT,
    PROMOTION,
    Position,
    unpack,
)
from fishladder_engine.fen import check_board
from fishladder_engine.limits import FIFTY_MOVES
from fishladder_engine.toolkit.records import Array


def set_position(position: Position, board: chess.Board) -> None:
    words = (
        *(board.pawns, board.knights, board.bishops, board.rooks, board.queens, board.kings),
        board.occupied_co[chess.BLACK],
        board.clean_castling_rights(),
        board.ep_square if board.ep_square and board.has_legal_en_passant() else 0,
        board.turn == chess.BLACK,
        min(board.halfmove_clock, FIFTY_MOVES),
    )
    unpack(position, np.array(words, np.uint64).view(np.int64))


def set_game(position: Position, keys: Array, board: chess.Board) -> None:
    """Set a checked position, and the keys of those that it could repeat, ending with its own."""
    check_board(board)
    keys[: FIFTY_MOVES + 1] = 0
    earlier = board.copy(stack=min(board.halfmove_clock, FIFTY_MOVES))
    for back in range(1, len(earlier.move_stack) + 1):
        earlier.pop()
        set_position(position, earlier)
        keys[FIFTY_MOVES - back] = position.key
    set_position(position, board)
    keys[FIFTY_MOVES] = position.key


def decode_move(code: int, chess960: bool) -> chess.Move:
    origin, target, flag = code & 63, code >> 6 & 63, code >> 12
    if flag == CASTLING and not chess960:
        target = origin + 2 if target > origin else origin - 2
    return chess.Move(origin, target, flag - PROMOTION + 1 if flag > PROMOTION else None)


def encode_move(board: chess.Board, move: chess.Move) -> int:
    """The code of a legal move, or of a pass."""
    origin, target, flag = move.from_square, move.to_square, 0
    if move.promotion:
        flag = PROMOTION + move.promotion - 1
    elif move and board.is_castling(move):
        flag = CASTLING
        if not board.rooks >> target & 1:
            target = origin + 3 if target > origin else origin - 4
    elif move and board.is_en_passant(move):
        flag = EN_PASSANT
    return origin | target << 6 | flag << 12
