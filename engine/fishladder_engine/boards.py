"""Between python-chess and the compiled engine's positions and moves."""

import chess
import numpy as np

from fishladder_engine.compiled.position import (
    CASTLING,
    EMPTY,
    EN_PASSANT,
    PROMOTION,
    Position,
    derive,
)
from fishladder_engine.compiled.state import FIFTY_MOVES
from fishladder_engine.fen import check_board
from fishladder_engine.toolkit.records import Array


def set_position(position: Position, board: chess.Board) -> None:
    pieces = bytearray([EMPTY] * 64)
    kinds = board.pawns, board.knights, board.bishops, board.rooks, board.queens, board.kings
    black = board.occupied_co[chess.BLACK]
    for kind, bitboard in enumerate(kinds):
        for square in chess.scan_forward(bitboard):
            pieces[square] = 2 * kind + (black >> square & 1)
    position.board[:] = np.frombuffer(pieces, np.int8)
    position.turn = int(board.turn == chess.BLACK)
    position.castling = int(np.uint64(board.clean_castling_rights()).view(np.int64))
    position.en_passant = board.ep_square if board.ep_square and board.has_legal_en_passant() else 0
    position.halfmove = min(board.halfmove_clock, FIFTY_MOVES)
    derive(position)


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
