import random

import chess
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chess_samples import eventful_move, random_game, random_player, reference_evaluation
from fishladder_engine.arch import Arch
from fishladder_engine.errors import InputError
from fishladder_engine.features import king_views
from fishladder_engine.netfile import Net, net_player, pack_tensors, random_net
from fishladder_engine.player import MATERIAL
from fishladder_engine.searcher import Searcher

ARCHES = [
    "piece-32",
    "piece-1024",
    "king1-96+wdl",
    "king16-64+buckets8",
    "piece-64-16",
    "king5-160-16-32+buckets3+wdl",
    "halfkp-256-32-32",
]
SMALL_NET = random_net(Arch.parse("piece-32"), 0)


@pytest.mark.parametrize("arch", ARCHES)
def test_incremental_evaluation_equals_a_fresh_one_in_64_bits(arch):
    player, rng = random_player(arch), random.Random(arch)
    searcher, net, kinds, scores = Searcher(player, 0), Net.from_bytes(player.data), set(), []
    for seed in range(24):
        for root in random_game(seed):
            if root.ply() % 8:
                continue
            board, line = root.copy(stack=False), []
            while len(line) < 6 and any(board.legal_moves):
                passes = rng.random() < 0.1 and not board.is_check()
                line.append(chess.Move.null() if passes else eventful_move(board, rng))
                move = line[-1]
                kinds |= {"pass"} if passes else {"promotion"} if move.promotion else set()
                kinds |= {"castling"} if move and board.is_castling(move) else set()
                kinds |= {"en passant"} if move and board.is_en_passant(move) else set()
                board.push(move)
                head = rng.randrange(net.arch.outputs)
                scores.append(searcher.evaluate(root, line, head))
                assert scores[-1] == reference_evaluation(net, board, head), (root.fen(), line)
    assert kinds == {"pass", "promotion", "castling", "en passant"}
    assert len(scores) > 2000
    assert len(set(scores)) > 30


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("arch", ["piece-1024", "piece-1024-32"])
def test_the_largest_weights_do_not_overflow(arch, sign):
    tensors = Net.from_bytes(random_net(Arch.parse(arch), 0)).tensors
    tensors["input.weight"][:], tensors["input.bias"][:] = 1000, 700
    tensors["dense0.weight"][:] = 127 if sign > 0 else -128
    tensors["dense0.weight"][:, -1] = 0
    net = Net(Arch.parse(arch), tensors)
    expected = np.clip(reference_evaluation(net, chess.Board()), -20_000, 20_000)
    assert Searcher(net_player(net.to_bytes(), arch), 0).evaluate(chess.Board()) == expected


@pytest.mark.parametrize("name", ["material", "piece-32", "king16-32", "halfkp-32-16"])
def test_swapping_colours_changes_no_score(name):
    searcher = Searcher(MATERIAL if name == "material" else random_player(name), 0)
    for board in random_game(2):
        swapped = board.mirror()
        if name.startswith("halfkp"):
            swapped = swapped.transform(chess.flip_horizontal)
            swapped.castling_rights = 0
        assert searcher.evaluate(swapped) == searcher.evaluate(board)


def test_king_buckets_are_all_used_and_each_count_refines_the_last():
    coarser = np.zeros(128, int)
    for count in range(1, 17):
        buckets = king_views(Arch(f"king{count}", 32)) >> 6
        assert set(buckets) == set(range(count))
        assert len(set(zip(buckets, coarser, strict=True))) == count
        coarser = buckets


@pytest.mark.parametrize("text", ARCHES)
def test_an_arch_is_written_as_it_is_read(text):
    assert str(Arch.parse(f" {text.upper()} ")) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "piece",
        "piece-48",
        "piece-2048",
        "king17-64",
        "king0-64",
        "piece-64-8",
        "piece-64+buckets9",
        "piece-64+buckets0",
        "piece-64-16-16-16",
        "piece-64+wdl+wdl",
    ],
)
def test_an_impossible_arch_is_refused(text):
    with pytest.raises(InputError):
        Arch.parse(text)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, 500) | st.integers(0, len(SMALL_NET) - 1), st.integers(0, 7), st.booleans())
def test_a_damaged_net_is_refused_or_unharmed(place, bit, is_cut):
    data = bytearray(SMALL_NET[:place] if is_cut else SMALL_NET)
    if not is_cut:
        data[place] ^= 1 << bit
    try:
        net = Net.from_bytes(bytes(data))
    except InputError:
        return
    assert net.to_bytes() == SMALL_NET


@pytest.mark.parametrize(
    ("kind", "version", "arch", "weight", "cause"),
    [
        ("net", 2, "piece-32", 1, "upgrade fishladder"),
        ("checkpoint", 1, "piece-32", 1, "checkpoint"),
        ("net", 1, "piece-64", 1, "not those of piece-64"),
        ("net", 1, "piece-32", -1100, "overflow"),
    ],
)
def test_a_well_formed_file_that_cannot_be_played_is_refused(kind, version, arch, weight, cause):
    tensors = Net.from_bytes(SMALL_NET).tensors
    tensors["input.weight"][:] = weight
    with pytest.raises(InputError, match=f"my.net is not a usable net.*{cause}"):
        net_player(pack_tensors(kind, version, Arch.parse(arch), tensors), "my.net")
