"""Seeded games and nets, and a plain reference for a net's arithmetic."""

import random

import chess
import numpy as np

from fishladder_engine.arch import Arch
from fishladder_engine.features import feature_plane, king_views, output_bucket
from fishladder_engine.netfile import net_player, random_net


def random_player(arch, seed=0):
    return net_player(random_net(Arch.parse(arch), seed), arch)


def eventful_move(board, rng):
    """A random move, with the rare kinds made common."""
    moves = list(board.legal_moves)
    rare = [m for m in moves if m.promotion or board.is_castling(m) or board.is_en_passant(m)]
    pawn_moves = [m for m in moves if board.piece_type_at(m.from_square) == chess.PAWN]
    calm = [m for m in moves if board.piece_type_at(m.from_square) not in (chess.KING, chess.ROOK)]
    for group, chance in ((rare, 0.7), (pawn_moves, 0.2), (calm, 0.8)):
        if group and rng.random() < chance:
            return rng.choice(group)
    return rng.choice(moves)


def random_game(seed, plies=160):
    """Yields one board, after each move of a game. Odd seeds play Chess960."""
    rng = random.Random(seed)
    board = chess.Board.from_chess960_pos(rng.randrange(960)) if seed % 2 else chess.Board()
    while board.ply() < plies and any(board.legal_moves):
        board.push(eventful_move(board, rng))
        yield board


def reference_evaluation(net, board, head=0):
    """docs/formats.md's arithmetic, from scratch and in 64 bits."""
    arch, tensors, sides = net.arch, net.tensors, []
    for colour in (board.turn, not board.turn):
        side = int(colour == chess.BLACK)
        bucket, flip = divmod(int(king_views(arch)[64 * side + board.king(colour)]), 64)
        planes = [
            feature_plane(2 * (piece.piece_type - 1) + (not piece.color), square, side, flip)
            for square, piece in board.piece_map().items()
        ]
        rows = tensors["input.weight"][bucket, [p for p in planes if p < arch.planes]]
        sides.append(rows.sum(axis=0, dtype=np.int64) + tensors["input.bias"])
    units = np.concatenate(sides)
    units = units.clip(0, 127) if arch.tail else units.clip(0, 255) ** 2
    for number in range(len(arch.layers)):
        sums = tensors[f"dense{number}.weight"] @ units + tensors[f"dense{number}.bias"]
        units = (sums >> 6).clip(0, 127)
    total = sums[
        output_bucket(board.occupied.bit_count(), arch.output_buckets) * arch.outputs + head
    ]
    return int(int(total / 16) * 100 / 208) if arch.tail else int(total * 400 / (255**2 * 64))


def board_of(occupancy, pieces, turn):
    """The pieces of a shard's row, read as docs/formats.md says."""
    board = chess.Board(None, chess960=True)
    for number, square in enumerate(chess.SquareSet(int(occupancy) % 2**64)):
        kind, is_black = divmod(int(pieces[number // 2]) >> 4 * (number % 2) & 15, 2)
        board.set_piece_at(square, chess.Piece(kind + 1, not is_black))
    board.turn = not turn
    return board
