import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chess_samples import random_game
from fishladder_engine.arch import Arch
from fishladder_engine.errors import InputError
from fishladder_engine.netfile import net_player
from fishladder_engine.searcher import Searcher
from fishladder_services.cli import execute
from fishladder_storage.shards import encode_shard, read_shard
from fishladder_trainer import rules
from fishladder_trainer.settings import Diverged, TrainSettings
from fishladder_trainer.training import train
from fishladder_trainer.weights import Weights
from fishladder_trainer.window import Window
from training_data import lively_weights, shard

SETTINGS = TrainSettings(Arch.parse("piece-32"), epochs=4, batch_size=1024, validation_share=0.1)


def shards():
    return [shard(number) for number in range(6)]


def scores(weights):
    searcher = Searcher(net_player(weights.to_net().to_bytes(), "net"), 0)
    return [searcher.evaluate(board) for board in random_game(4)]


@pytest.mark.parametrize("arch", ["piece-32", "king4-32-16+buckets2+wdl"])
def test_it_learns_the_same_weights_on_any_number_of_threads(arch):
    chosen = replace(SETTINGS, arch=Arch.parse(arch))
    alone = train(shards(), chosen)
    assert alone.training_losses[-1] < 0.6 * alone.training_losses[0]
    assert alone.validation_losses[-1] < alone.validation_losses[0]
    assert train(shards(), chosen, threads=3).checkpoint == alone.checkpoint
    assert train(shards(), replace(chosen, seed=1)).net != alone.net


def test_a_window_larger_than_memory_is_streamed_whole():
    streamed = replace(SETTINGS, memory_mb=2, epochs=11.5)
    assert len(Window(shards(), streamed, 1).shares) == 3
    result, whole = train(shards(), streamed), train(shards(), replace(SETTINGS, epochs=11.5))
    assert result.positions == pytest.approx(whole.positions, rel=0.02)
    assert result.validation_losses[-1] == pytest.approx(whole.validation_losses[-1], rel=0.15)
    assert train(shards(), streamed, threads=2).net == result.net


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 3000), st.integers(0, 2**62 - 1))
def test_the_shuffle_draws_each_sample_once(count, key):
    mask = (1 << (count - 1).bit_length()) - 1
    drawn = [rules.drawn_sample(place, count, mask, key) >> 1 for place in range(count)]
    assert sorted(drawn) == list(range(count))


def test_a_batch_comes_evenly_from_the_whole_load():
    count = 40_000_000
    drawn = np.array([rules.drawn_sample(p, count, 2**26 - 1, 3**38) for p in range(8192)])
    for bins in (drawn * 8 // count, drawn % 16):
        assert abs(np.bincount(bins) - 512).max() < 100


def test_targets_are_td_lambda_and_only_quiet_first_occurrences_are_kept():
    columns, expected = read_shard(shard()), {}
    for game in np.unique(columns["game"])[::-1]:
        rows = np.flatnonzero(columns["game"] == game)
        later = result = (columns["result"][rows[0]] + 1) / 2
        for row in rows[::-1]:
            turn = int(columns["turn"][row])
            later = (
                0.3 / (1 + np.exp(columns["score"][row] / (400 if turn else -400))) + 0.7 * later
            )
            target = 0.75 * later + 0.25 * result
            if columns["quiet"][row]:
                position = columns["occupancy"][row].tobytes() + columns["pieces"][row].tobytes()
                expected[position, turn] = 1 - target if turn else target

    load = Window([shard(), shard()], replace(SETTINGS, td_lambda=0.7, result_weight=0.25), 2).read(
        0
    )
    found = {
        (sample[:3].tobytes(), sample[3] >> rules.TURN_BIT & 1): (sample[3] & 0xFFFF) / 0xFFFF
        for sample in (*load.training, *load.validation)
    }
    assert len(load.training) + len(load.validation) == len(expected)
    assert found == pytest.approx(expected, abs=1e-4)


def test_whole_games_are_held_out():
    columns = read_shard(shard())
    held_out = {
        sample[:3].tobytes() for sample in Window([shard()], SETTINGS, 1).read(0).validation
    }
    positions = zip(columns["occupancy"], columns["pieces"], strict=True)
    is_held = np.array([o.tobytes() + p.tobytes() in held_out for o, p in positions])
    games = np.unique(columns["game"][columns["quiet"]])
    shares = np.array([is_held[columns["quiet"] & (columns["game"] == g)].mean() for g in games])
    assert set(shares) == {0, 1}
    assert 0.03 < shares.mean() < 0.2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("piece-32", "piece-96+buckets8+wdl"),
        ("king1-32", "king4-64"),
        ("king3-32-16+buckets2+wdl", "king16-64-16+buckets8"),
    ],
)
def test_a_net_grows_without_losing_what_it_knows(old, new):
    weights = lively_weights(Arch.parse(old))
    assert scores(weights.adapted(Arch.parse(new), 0)) == scores(weights)


@pytest.mark.parametrize("arch", ["piece-32", "halfkp-32-16-32+wdl"])
def test_a_net_file_serves_as_a_checkpoint(arch):
    net = lively_weights(Arch.parse(arch)).to_net().to_bytes()
    assert Weights.from_bytes(net).to_net().to_bytes() == net


def test_new_units_join_in_after_a_warm_start():
    first = train(shards(), SETTINGS)
    second = train(shards(), replace(SETTINGS, arch=Arch.parse("piece-64")), first.checkpoint)
    assert second.training_losses[0] < 1.5 * first.training_losses[-1]
    assert Weights.from_bytes(second.net).dense[32:64].any()


def test_a_nan_fails_the_training(monkeypatch):
    weights = Weights.fresh(SETTINGS.arch, 0)
    weights.dense[3] = np.nan
    monkeypatch.setattr(Weights, "fresh", lambda arch, seed: weights)
    with pytest.raises(Diverged, match="the loss is nan"):
        train(shards(), SETTINGS)


@pytest.mark.parametrize(
    ("column", "value"),
    [("pieces", 0xFF), ("pieces", 0x22), ("occupancy", 2**64 - 1), ("turn", 2), ("result", 3)],
)
def test_an_impossible_row_is_named_before_any_kernel_sees_it(column, value):
    columns = {name: values.copy() for name, values in read_shard(shard()).items()}
    row = np.flatnonzero(columns["quiet"])[77]
    columns[column][row] = value
    with pytest.raises(InputError, match=f"row {row} is not a possible position"):
        train([encode_shard(columns)], SETTINGS)


def test_selfplay_then_train_through_the_command_line(tmp_path, capsys):
    data, net, checkpoint = tmp_path / "data", tmp_path / "a.net", tmp_path / "a.checkpoint"
    playing = [
        "selfplay",
        "material",
        "--out",
        data,
        "--positions",
        25_000,
        "--nodes",
        30,
        "--json",
    ]
    assert execute(map(str, playing)) == 0
    played = json.loads(capsys.readouterr().out)
    kept = sum(read_shard(path)["quiet"].sum() for path in data.iterdir())
    assert 25_000 <= played["positions"] == kept < 26_000

    training = ["train", data, "--arch", "piece-32", "--out", net, "--epochs", 2, "--json"]
    assert execute(map(str, [*training, "--checkpoint", checkpoint])) == 0
    assert 1.8 * kept < json.loads(capsys.readouterr().out)["positions"] <= 2 * kept
    assert Weights.from_bytes(checkpoint.read_bytes()).to_net().to_bytes() == net.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "does not exist"),
        (["a.net"], "not a usable shard"),
        (["--epochs", "nan"], "epochs must be"),
        (["--batch-size", "1000"], "multiple of 256"),
        (["--device", "tpu"], "cpu or cuda"),
        (["--start", "a.parquet"], "cannot start from"),
        (["--checkpoint", "a.parquet"], "named twice"),
        (["--checkpoint", "no/where"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(
    arguments, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    files = {"a.parquet": shard(), "a.net": b"an earlier net"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert execute(["train", "a.parquet", "--arch", "piece-32", "--out", "b.net", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
