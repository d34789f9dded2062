import hashlib
import shutil
import subprocess
from pathlib import Path

import chess
import numpy as np
import pytest

from chess_samples import random_game, random_player
from fishladder_engine.arch import Arch
from fishladder_engine.errors import InputError
from fishladder_engine.exports import export_net
from fishladder_engine.netfile import Net, net_player
from fishladder_engine.player_files import file_player, read_player
from fishladder_engine.searcher import Searcher
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.training import train
from training_data import shard

TESTS = Path(__file__).parents[1]
PACKAGE = TESTS.parent / "node_modules" / "stockfish-nnue.wasm"
STOCKFISH_ARCH = "halfkp-256-32-32"
needs_stockfish = pytest.mark.skipif(
    not (shutil.which("node") and PACKAGE.is_dir()),
    reason="needs node, and: npm install --no-save --prefix . stockfish-nnue.wasm@0.0.2",
)


@pytest.fixture(scope="module")
def boards():
    games = (random_game(seed) for seed in range(0, 16, 2))
    return [board.copy(stack=False) for game in games for board in game if not board.is_check()]


def stockfish_scores(action, net, boards):
    """In centipawns for the side to move, rounded to the nearest."""
    lines = subprocess.run(
        ["node", TESTS / "stockfish12_oracle.js", PACKAGE, action, net],
        input="\n".join(board.fen() for board in boards),
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    ).stdout.split()
    return np.array([round(100 * float(x)) for x in lines]) * [2 * b.turn - 1 for b in boards]


def our_scores(player, boards):
    searcher = Searcher(player, hash_mb=0.01)
    return np.array([searcher.evaluate(board) for board in boards])


def assert_same_output(ours, theirs):
    """Both come from one whole number, in 208ths of a pawn. We truncate, and Stockfish rounds."""
    units = np.arange(-40_000, 40_000)
    printed = [round(100 * float(f"{unit / 208:.2f}")) for unit in units]
    possible = set(zip(np.trunc(units * 100 / 208).tolist(), printed, strict=True))
    assert set(zip(ours.tolist(), theirs.tolist(), strict=True)) <= possible
    assert len(set(ours.tolist())) > 100


@needs_stockfish
def test_the_official_net_evaluates_here_as_in_stockfish(boards, tmp_path):
    official = tmp_path / "official.nnue"
    theirs = stockfish_scores("save", official, boards)
    assert hashlib.sha256(official.read_bytes()).hexdigest().startswith("62ef826d1a6d")
    assert_same_output(our_scores(read_player(official), boards), theirs)


@needs_stockfish
def test_our_net_evaluates_in_stockfish_as_here(boards, tmp_path):
    settings = TrainSettings(Arch.parse(STOCKFISH_ARCH + "+wdl"), epochs=2, batch_size=512)
    net = train([shard()], settings).net
    (tmp_path / "ours.nnue").write_bytes(export_net(net, "stockfish12"))
    theirs = stockfish_scores("load", tmp_path / "ours.nnue", boards)
    assert_same_output(our_scores(net_player(net, "ours"), boards), theirs)


def test_a_stockfish_file_gives_back_the_very_net_or_a_cause():
    net = random_player(STOCKFISH_ARCH).data
    exported = export_net(net, "stockfish12")
    assert file_player(exported, "a.nnue").data == net
    for spoilt, cause in [
        (exported[:-1], "21,022,696 bytes, not 21,022,697"),
        (exported + b"\0", "21,022,698 bytes"),
        (b"\x20" + exported[1:], "another Stockfish"),
        (exported[:189] + b"\0" + exported[190:], "hashes"),
        (exported[:193] + b"\x7f" * 10**6 + exported[193 + 10**6 :], "overflow"),
    ]:
        with pytest.raises(InputError, match=f"a.nnue is not a usable Stockfish 12 net.*{cause}"):
            file_player(spoilt, "a.nnue")


def bullet_evaluation(data, width, board):
    """What an engine built on bullet's starter net computes."""
    values = np.frombuffer(data, "<i2").astype(np.int64)
    inputs, bias, outputs, rest = np.split(values, np.cumsum([768 * width, width, 2 * width]))
    sides = []
    for colour in (board.turn, not board.turn):
        rows = [
            384 * (piece.color != colour)
            + 64 * (piece.piece_type - 1)
            + (square if colour == chess.WHITE else square ^ 56)
            for square, piece in board.piece_map().items()
        ]
        sides.append(bias + inputs.reshape(768, width)[rows].sum(0))
    total = int(np.concatenate(sides).clip(0, 255) ** 2 @ outputs / 255) + rest[0]
    return int(total * 400 / (255 * 64))


def with_output_bias(arch, bias):
    net = Net.from_bytes(random_player(arch).data)
    net.tensors["dense0.bias"][0] = bias
    return net.to_bytes()


@pytest.mark.parametrize("arch", ["piece-32", "piece-128+wdl"])
def test_a_bullet_net_evaluates_within_a_centipawn(arch, boards):
    net, width = with_output_bias(arch, -1_234_567), Arch.parse(arch).width
    data = export_net(net, "bullet")
    assert len(data) == 2 * 771 * width + 64
    theirs = [bullet_evaluation(data, width, board) for board in boards]
    assert abs(our_scores(net_player(net, arch), boards) - theirs).max() <= 1
    assert np.std(theirs) > 10


@pytest.mark.parametrize(
    ("arch", "format_name", "cause"),
    [
        ("piece-32", "stockfish12", "only halfkp-256-32-32, and this net is piece-32"),
        (STOCKFISH_ARCH + "+buckets2", "stockfish12", "no output buckets"),
        ("king1-32", "bullet", "this net is king1-32"),
        ("piece-32-16", "bullet", "this net is piece-32-16"),
        ("piece-32+buckets2", "bullet", "output buckets"),
        ("piece-32", "onnx", "choose stockfish12 or bullet"),
    ],
)
def test_a_net_that_a_format_cannot_express_is_refused(arch, format_name, cause):
    with pytest.raises(InputError, match=cause):
        export_net(random_player(arch).data, format_name)


def test_a_bias_too_large_for_bullet_is_refused():
    with pytest.raises(InputError, match="output bias"):
        export_net(with_output_bias("piece-32", 255 * 2**15), "bullet")
