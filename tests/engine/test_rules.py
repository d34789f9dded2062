import random

import chess
import pytest
from numba import njit

from chess_samples import random_game
from fishladder_engine.boards import decode_move, encode_move, set_position
from fishladder_engine.compiled.exchange import PIECE_VALUES, wins_at_least
from fishladder_engine.compiled.movegen import MoveList, is_legal, legal_moves, would_generate
from fishladder_engine.compiled.position import Position, make_move
from fishladder_engine.errors import InputError
from fishladder_engine.fen import parse_fen
from fishladder_engine.limits import Limits
from fishladder_engine.player import MATERIAL
from fishladder_engine.searcher import Searcher
from fishladder_engine.toolkit.records import new

PERFT_LEAVES = 1_500_000


@njit
def play(position, move):
    make_move(position, move)


@njit
def accepted_codes(position):
    flags = (0, 1, 2, 4, 5, 6, 7)
    codes = [flag << 12 | squares for flag in flags for squares in range(4096)]
    return [c for c in codes if would_generate(position, c) and is_legal(position, c)]


@njit
def exchange_value(position, move):
    value = -2000
    while wins_at_least(position, move, value + 10):
        value += 10
    return value


def position_of(board):
    position = new(Position)
    set_position(position, board)
    return position


@pytest.mark.parametrize(("suite", "lines"), [("standard", 126), ("chess960", 960)])
def test_perft_suites(shared_data, suite, lines):
    searcher = Searcher(MATERIAL, 0)
    entries = (shared_data / f"perft-{suite}.epd").read_text().strip().splitlines()
    assert len(entries) == lines
    for entry in entries:
        fen, *counts = entry.split(";")
        known = [(int(count.split()[1]), int(count.split()[0][1:])) for count in counts]
        leaves, depth = max(pair for pair in known if pair[0] <= max(PERFT_LEAVES, known[0][0]))
        searcher.begin(parse_fen(fen), Limits())
        assert sum(count for _, count in searcher.perft(depth)) == leaves, fen


def test_random_games_match_python_chess_in_moves_and_hashes():
    found, keys, identities = new(MoveList), {}, {}
    for seed in range(60):
        position = None
        for board in random_game(seed):
            if position is None:
                position = position_of(board)
            else:
                move = board.pop()
                play(position, encode_move(board, move))
                board.push(move)
            assert position.tobytes() == position_of(board).tobytes(), board.fen()
            codes = found.moves[: legal_moves(position, found)].tolist()
            moves = [decode_move(code, board.chess960) for code in codes]
            assert sorted(map(str, moves)) == sorted(map(str, board.legal_moves)), board.fen()
            identity = tuple(board.shredder_fen().split()[:4])
            assert keys.setdefault(identity, position.key) == position.key
            assert identities.setdefault(position.key, identity) == identity
    assert len(keys) > 7000


def test_the_hash_tells_rights_apart():
    pieces = "r3k2r/8/8/3pP3/8/8/8/R3K2R"
    states = [
        "w KQkq d6",
        "w KQkq -",
        "b KQkq -",
        "w KQk -",
        "w KQq -",
        "w Kkq -",
        "w Qkq -",
        "w - -",
    ]
    assert len({position_of(chess.Board(f"{pieces} {state}")).key for state in states}) == 8
    pinned = "4r1k1/8/8/3pP3/8/8/8/4K3 w - {}"
    assert len({position_of(chess.Board(pinned.format(square))).key for square in ("d6", "-")}) == 1


def test_of_all_codes_that_the_table_can_hold_only_the_legal_ones_pass():
    for seed in range(12):
        for board in random_game(seed):
            expected = sorted(encode_move(board, move) for move in board.legal_moves)
            assert accepted_codes(position_of(board)) == expected, board.fen()


def traded_out(board, square):
    """What the side to move gains by taking with its least piece, or by declining."""
    takers = board.attackers(board.turn, square)
    if not takers:
        return 0
    origin, after = min(takers, key=board.piece_type_at), board.copy(stack=False)
    after.set_piece_at(square, after.remove_piece_at(origin))
    after.turn = not board.turn
    if board.piece_type_at(origin) == chess.KING and after.attackers(after.turn, square):
        return 0
    return max(0, PIECE_VALUES[board.piece_type_at(square) - 1] - traded_out(after, square))


def test_static_exchange_equals_playing_the_trades_out():
    rng, values = random.Random(0), set()
    for board in (board for seed in range(16) for board in random_game(seed)):
        plain = [m for m in board.legal_moves if not encode_move(board, m) >> 12]
        for move in [m for m in plain if board.is_capture(m) or rng.random() < 0.03]:
            victim, after = board.piece_type_at(move.to_square), board.copy(stack=False)
            after.push(move)
            expected = (PIECE_VALUES[victim - 1] if victim else 0) - traded_out(
                after, move.to_square
            )
            assert exchange_value(position_of(board), encode_move(board, move)) == expected
            values.add(expected)
    assert len(values) > 20


@pytest.mark.parametrize(
    ("fen", "cause"),
    [
        ("8/8/8/8/8/8/8/K7 w - - 0 1", "king"),
        ("k7/8/8/8/8/8/8/K6P w - - 0 1", "pawn"),
        ("k7/8/8/8/8/8/8/R6K w - - 0 1", "opposite check"),
        ("k7/8/8/8/8/8/8/7K w K - 0 1", "castling"),
        ("k7/8/8/8/8/8/8/7K w - e6 0 1", "ep square"),
        ("k7/8/8/QQQQQQQQ/QQQQQQQQ/QQQQQQQQ/QQQQQQQQ/7K b - - 0 1", "material"),
        ("k7/8/8/8/8/8/7K w - - 0 1", "rows"),
        ("k7/8/8/8/8/8/8/7K", "side to move"),
        ("k" * 10**6, "at most"),
    ],
    ids=lambda value: value[:20],
)
def test_an_illegal_fen_is_refused_with_its_cause(fen, cause):
    with pytest.raises(InputError, match=cause):
        parse_fen(fen)
