import json
from dataclasses import replace

import chess
import numpy as np
import pytest

from chess_samples import random_game, random_player
from fishladder_engine.classic import (
    MAX_WEIGHT,
    TERM_SIZES,
    TERM_STARTS,
    TERMS,
    classic_player,
    read_weights,
    weights_of,
    write_weights,
)
from fishladder_engine.compiled.state import MAX_EVALUATION
from fishladder_engine.errors import InputError
from fishladder_engine.limits import Limits
from fishladder_engine.player import CLASSIC
from fishladder_engine.player_files import file_player
from fishladder_engine.searcher import Searcher


def searcher_of(weights):
    return Searcher(classic_player(write_weights(weights), "test"), hash_mb=0.01)


def only(term, index, middlegame=1, endgame=1):
    weights = np.zeros((2, TERMS), np.int64)
    weights[:, TERM_STARTS[term] + index] = middlegame, endgame
    return searcher_of(weights)


@pytest.mark.parametrize(
    ("term", "index", "pieces", "count"),
    [
        ("material", 1, "4k3/8/8/8/8/8/8/NN2K3", 2),
        ("square", 64 + chess.C3, "4k3/8/8/8/8/2N5/8/1K6", 1),
        ("square", 64 + chess.C3, "4k3/8/8/8/8/5N2/8/6K1", 1),
        ("square", 64 + chess.C3, "4k3/8/8/8/8/2N5/8/6K1", 0),
        ("mobility", 2, "4k3/8/8/8/8/8/8/N3K3", 1),
        ("mobility", 1, "4k3/8/8/8/p7/8/8/N3K3", 1),
        ("mobility", 3 * 28 + 27, "1k6/8/8/8/3Q4/8/8/7K", 1),
        ("doubled", 0, "4k3/8/8/P7/P7/8/P6P/4K3", 2),
        ("isolated", 0, "4k3/8/1P6/8/8/8/P2P3P/4K3", 2),
        ("supported", 2, "4k3/8/8/8/8/P1P4P/1P6/4K3", 2),
        ("phalanx", 3, "4k3/8/8/8/PP1P3P/8/8/4K3", 1),
        ("passed", 4, "4k3/1p6/8/P3P1P1/8/8/8/4K3", 2),
        ("passed", 4, "4k3/8/8/Pp6/8/8/8/4K3", 1),
        ("passed_blocked", 4, "4k3/8/n7/P6P/8/8/8/4K3", 1),
        ("passed_own_king", 4, "4k3/8/8/P7/8/8/8/4K3", 5),
        ("passed_other_king", 4, "4k3/8/8/P7/8/8/8/4K3", 4),
        ("pawnless", 0, "4k3/p7/8/8/8/8/8/4K3", 1),
        ("king_shield", 0, "4k3/8/8/8/8/7P/4PPP1/6K1", 2),
        ("king_shield", 1, "4k3/8/8/8/8/7P/4PPP1/6K1", 1),
        ("king_file", 1, "4k3/6p1/8/8/8/8/8/6K1", 1),
        ("king_attackers", 6 + 2, "6k1/8/8/6N1/8/8/8/K6Q", 1),
        ("king_zone", 0, "6k1/8/8/6N1/8/8/8/K7", 2),
        ("safe_check", 0, "6k1/8/8/3N4/8/8/8/K7", 2),
        ("safe_check", 0, "6k1/6p1/8/3N4/8/8/8/K7", 1),
        ("rook_file", 0, "4k3/1p6/8/8/8/8/2P5/RRR1K3", 1),
        ("rook_file", 1, "4k3/pp6/8/8/8/8/2P5/RRR1K3", 2),
        ("bishop_pair", 0, "2b1k3/8/8/8/8/8/8/2B1KB2", 1),
        ("pawn_threat", 0, "4k3/8/8/n1r5/1P6/8/8/4K3", 2),
        ("piece_threat", 0, "4k3/8/p7/1r1p4/8/2N5/8/4K3", 2),
        ("tempo", 0, "4k3/8/8/8/8/8/8/4K3", 1),
    ],
)
def test_a_term_counts_what_it_names(term, index, pieces, count):
    assert index < TERM_SIZES[term]
    assert only(term, index).evaluate(chess.Board(f"{pieces} w - - 0 1")) == count


def test_the_score_tapers_from_middlegame_to_endgame():
    searcher = only("tempo", 0, middlegame=-240, endgame=480)
    fens = chess.STARTING_FEN, "qr2k3/8/8/8/8/8/8/QR2K3 b - -", "4k3/p7/8/8/8/8/8/4K3 w - -"
    assert [searcher.evaluate(chess.Board(fen)) for fen in fens] == [-240, 120, 480]


def test_neither_colour_nor_wing_matters():
    searcher = searcher_of(np.random.default_rng(0).integers(-99, 100, (2, TERMS)))
    scores = set()
    for seed in range(4):
        for played in random_game(seed):
            board = played.copy(stack=False)
            board.castling_rights = 0
            twins = board, board.mirror(), board.transform(chess.flip_horizontal)
            (score,) = {searcher.evaluate(twin) for twin in twins}
            scores.add(score)
    assert len(scores) > 100


def test_the_largest_weights_cannot_pass_for_a_mate():
    searcher = searcher_of(np.full((2, TERMS), MAX_WEIGHT))
    assert searcher.evaluate(chess.Board("7k/8/8/8/8/8/PPPPPPPP/RNBQKBNR w - -")) == MAX_EVALUATION


def test_the_shipped_weights_know_the_order_of_the_pieces():
    searcher, scores = Searcher(CLASSIC, hash_mb=0.01), []
    for square in (chess.D7, chess.B8, chess.A8, chess.D8):
        board = chess.Board()
        board.remove_piece_at(square)
        board.castling_rights = 0
        scores.append(searcher.evaluate(board))
    assert 0 < scores[0] < scores[1] < scores[2] < scores[3]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_weights_file_survives_an_editor(encoding):
    weights = weights_of(CLASSIC)
    edited = json.dumps(json.loads(write_weights(weights)), indent=2, sort_keys=True)
    player = file_player(edited.replace("\n", "\r\n").encode(encoding), "mine.json")
    assert (read_weights(player.data) == weights).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2, and this"),
        ({"tempo.endgame": [1, 2]}, "tempo.endgame must list 1"),
        ({"tempo.endgame": [1.5]}, "whole numbers"),
        ({"tempo.endgame": [MAX_WEIGHT + 1]}, "within"),
        ({"luck.endgame": [1]}, "'luck.endgame' is not a term"),
    ],
)
def test_a_bad_weights_file_is_refused_with_the_cause(change, cause):
    stated = json.loads(write_weights(weights_of(CLASSIC))) | change
    with pytest.raises(InputError, match=f"mine.json .*{cause}"):
        file_player(json.dumps(stated).encode(), "mine.json")


@pytest.mark.parametrize("arch", ["piece-64", "king4-32+buckets2", "halfkp-32-16"])
def test_a_recomputed_net_searches_as_the_incremental_one_does(arch):
    player = random_player(arch)
    *_, board = random_game(2, plies=20)
    results = [
        Searcher(each, hash_mb=1).search(board, Limits(nodes=20_000))
        for each in (player, replace(player, evaluation="recomputed"))
    ]
    assert replace(results[0], seconds=0) == replace(results[1], seconds=0)
