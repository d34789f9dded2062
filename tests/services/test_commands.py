"""The commands that need no loop: their results, their refusals and their start-up."""

import json
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fishladder_engine import classic
from fishladder_engine.errors import InputError
from fishladder_services.players import resolve_own_player, resolve_player
from fishladder_services.settings.resolve import config_settings, read_config
from fishladder_services.settings.schedule import settings_at
from fishladder_services.settings.stored import stored_settings
from fishladder_storage.files import sha256
from fishladder_storage.run_folder import RunFolder
from running import contents, fishladder, new_run, served, status_of


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--set=selfplay.noodles=5", "no setting"),
        ("--set=start=nobody", "is no player"),
        ("--set=rating.anchors=uci:no-such-engine", "no program"),
        ("--preset=fast", "no preset"),
        ("--config=absent.toml", "absent.toml"),
        ("--time=soon", "not a time"),
        ("--workers=0", "--workers"),
        ("--public-url=example", "--public-url"),
    ],
)
def test_a_bad_start_makes_no_folder(tmp_path, refused, option, cause):
    assert cause in refused("run", tmp_path / "new", option)
    assert list(tmp_path.iterdir()) == []


def test_a_busy_port_makes_no_folder(tmp_path, refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refused("run", tmp_path / "new", "--port", taken.getsockname()[1])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["run", "status", "serve", "pause"])
def test_a_folder_that_is_no_run_is_left_alone(tmp_path, refused, command):
    (tmp_path / "config.toml").write_text("mine = true")
    assert "not a run folder" in refused(command, tmp_path)
    assert "not a run folder" in refused(command, tmp_path / "config.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["config.toml"]


def test_a_resume_refuses_another_beginning(run_copy, tmp_path, refused):
    other = tmp_path / "other.toml"
    other.write_text("[gate]\nnodes = 7\n")
    before = contents(run_copy)
    assert "--preset quick, not long" in refused("run", run_copy, "--preset=long")
    assert "--seed 1, not 2" in refused("run", run_copy, "--seed=2")
    assert "--config differs" in refused("run", run_copy, "--config", other)
    assert "cannot change" in refused("run", run_copy, "--set=start=material")
    with RunFolder(run_copy).locked():
        assert "already running" in refused("run", run_copy)
    assert contents(run_copy) == before

    config = run_copy / "config.toml"
    config.write_text(config.read_text().replace("max_pairs = 60", "max_pairs = 61"))
    assert "gate.max_pairs was edited" in refused("run", run_copy)


def test_bad_orders_are_not_queued(run_copy, tmp_path, refused):
    (tmp_path / "junk").write_bytes(b"junk")
    before = contents(run_copy)
    assert "no generation 9" in refused("rollback", run_copy, 9)
    assert "not a usable net" in refused("submit", run_copy, tmp_path / "junk")
    assert "gate.nodes = -1" in refused("set", run_copy, "gate.nodes=-1")
    assert contents(run_copy) == before


def test_status_is_the_same_from_folder_and_url(finished_run):
    local = status_of(finished_run)
    with served(finished_run) as url:
        remote = status_of(url)
    assert local | {"free_bytes": 0} == remote | {"free_bytes": 0}
    text = fishladder("status", finished_run).stdout
    assert f"Champion  generation {local['champion']}" in text
    assert "promoted" in text


def test_a_run_serves_as_a_player(finished_run):
    status = status_of(finished_run)
    champion, second = status["champion_generation"], status["generations"][1]
    with served(finished_run) as url:
        for run in (finished_run, url):
            assert sha256(resolve_own_player(str(run)).data) == champion["sha256"]
            assert sha256(resolve_own_player(f"{run}@2").data) == second["sha256"]
    with pytest.raises(InputError, match="no generation 4"):
        resolve_player(f"{finished_run}@4")


def test_a_run_keeps_a_copy_of_where_it_starts(finished_run, tmp_path):
    weights = shutil.copy(Path(classic.__file__).with_suffix(".json"), tmp_path)
    for number, start in enumerate(["classic", "shipped", weights, f"{finished_run}@1"]):
        run, player = new_run(tmp_path / str(number), {"start": start}), resolve_player(start)
        assert replace(resolve_player(str(run.root)), name="") == replace(player, name="")
    with run.ledger() as ledger:
        assert settings_at(stored_settings(ledger), 10**9).train.arch == str(player.arch)


def test_an_outside_engine_keeps_its_arguments_and_options():
    engine = resolve_player("uci:sh -c 'a b',Use NNUE=false,Paths=x,y")
    assert engine.command == (shutil.which("sh"), "-c", "a b")
    assert engine.options == (("Use NNUE", "false"), ("Paths", "x,y"))
    with pytest.raises(InputError, match="outside engine"):
        resolve_own_player("uci:sh")


def test_the_light_commands_load_nothing_heavy(finished_run, tmp_path):
    with served(finished_run) as url:
        lines = [["--help"], ["status", str(finished_run)], ["status", url], ["pull", url]]
        script = (
            "import json, sys; from fishladder_services.cli import execute;"
            f"assert not any(map(execute, {lines})); print(json.dumps(list(sys.modules)))"
        )
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    loaded = set(json.loads(printed.splitlines()[-1]))
    assert "typer" in loaded
    assert loaded & {"numba", "ray", "numpy", "pyarrow", "fastapi"} == set()


def test_the_shipped_net_beats_classic_and_its_settings_describe_it(run):
    settings = Path(classic.__file__).with_name("shipped.toml")
    assert sha256(resolve_own_player("shipped").data) in settings.read_text()
    assert config_settings(read_config(settings)).start == "material"
    played = run("match shipped classic --games 60 --nodes 1000 --workers 1 --json").out
    assert json.loads(played)["elo"] > 100
