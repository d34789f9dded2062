import json
import subprocess
import sys

import pytest

from chess_samples import random_player
from training_data import shard


@pytest.fixture(autouse=True)
def games(tmp_path):
    (tmp_path / "games.parquet").write_bytes(shard())


@pytest.mark.parametrize("data_format", ["text", "plain", "bullet"])
def test_data_goes_out_comes_back_and_trains(run, data_format):
    def values(command_line):
        return json.loads(run(f"{command_line} --json").out)

    kept = values("data stats games.parquet")["positions"]
    assert values(f"data export games.parquet --format {data_format} --out x")["positions"] == kept
    for _ in range(2):  # The second changes nothing.
        assert values("data import x --out back") == {"rows": kept, "positions": kept}
    assert f"imported: {kept:,}" in run("data stats back").out
    assert values("train back --arch piece-32 --out net --epochs 1")["positions"] > 0.8 * kept


def test_tuned_weights_are_a_player_that_beats_material(run, tmp_path):
    (tmp_path / "more.parquet").write_bytes(shard(1, 150_000))
    run("tune games.parquet more.parquet --out mine.json")
    for player in ("mine.json", "classic"):
        played = json.loads(
            run(f"match {player} material --games 200 --nodes 200 --workers 1 --json").out
        )
        assert played["elo"] > played["elo_error"]


def test_an_exported_stockfish_net_is_a_player(run, tmp_path):
    (tmp_path / "net").write_bytes(random_player("halfkp-256-32-32").data)
    run("export net --format stockfish12 --out a.nnue")
    run("export a.nnue --format stockfish12 --out b.nnue")
    assert (tmp_path / "a.nnue").read_bytes() == (tmp_path / "b.nnue").read_bytes()


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("export classic --format bullet --out x", "not a net"),
        ("export random --format stockfish12 --out x", "only halfkp-256-32-32"),
        ("tune games.parquet --out games.parquet", "would destroy"),
        ("tune games.parquet --out x --epochs 0", "epochs must be"),
        ("data export games.parquet --format text --out games.parquet", "would destroy"),
        ("data export games.parquet --format pgn --out x", "'text', 'plain', 'bullet'"),
        ("data import missing --out x", "does not exist"),
        ("data stats missing", "does not exist"),
    ],
)
def test_wrong_input_gets_one_line_and_changes_nothing(run, command_line, cause, tmp_path):
    (line,) = run(command_line, status=2).err.splitlines()
    assert cause in line
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [shard()]


def test_exporting_a_net_needs_no_numba():
    check = "import sys, fishladder_engine.exports; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
