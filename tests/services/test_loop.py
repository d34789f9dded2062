"""Whole runs through the command line, with the real engine, trainer and Ray."""

import shutil
import signal

import httpx2
import psutil
import pyarrow.parquet
import pytest

from fishladder_engine.arch import Arch
from fishladder_engine.errors import FishladderError
from fishladder_engine.netfile import random_net
from fishladder_gating.sprt import UPPER_LLR, Bounds
from fishladder_process import outcome
from fishladder_services.cli import execute
from fishladder_services.loop import learning
from fishladder_services.loop.monitor import Monitor
from fishladder_services.status import read_status
from fishladder_services.terminal import log
from fishladder_storage.files import sha256
from fishladder_storage.records import Command, Event, Generation, Match, Training, Unit
from fishladder_storage.run_folder import RunFolder
from fishladder_trainer.settings import Diverged
from fishladder_trainer.training import train
from running import (
    TINY,
    Background,
    bearer,
    fishladder,
    new_run,
    options,
    status_of,
)
from waiting import is_alive, wait_until


def rows(folder, kind, clauses=""):
    with RunFolder(folder).ledger() as ledger:
        return ledger.all(kind, clauses)


def now(path):
    folder = RunFolder(path)
    with folder.ledger() as ledger:
        return read_status(folder, ledger)


def test_a_tiny_run_learns_and_keeps_true_books(finished_run):
    status = status_of(finished_run)
    assert status["state"] == "stopped"
    champion = 0
    for number, generation in enumerate(status["generations"], 1):
        assert (generation["number"], generation["parent"]) == (number, champion)
        llr = Bounds(*generation["bounds"]).llr(generation["ptnml"])
        assert generation["llr"] == pytest.approx(llr)
        assert (generation["verdict"] == "promoted") == (llr > UPPER_LLR)
        assert (generation["verdict"] == "promoted") == (generation["rating"] is not None)
        assert generation["device"] in ("cpu", "cuda")
        champion = number if generation["verdict"] == "promoted" else champion
    assert status["champion"] == champion > 0
    assert status["champion_generation"]["rating"] > 100
    assert [anchor["name"] for anchor in status["anchors"]] == ["material"]
    assert 0 < sum(status["cpu_seconds_by_work"].values()) < status["cpu_seconds"]

    shards = [pyarrow.parquet.read_table(path) for path in finished_run.glob("shards/*/*.parquet")]
    assert sum(shard["quiet"].to_numpy().sum() for shard in shards) == status["positions"]
    assert len(list(finished_run.glob("checkpoints/*"))) == 1


def test_the_next_round_begins_with_the_champion_from_before_the_verdict(finished_run):
    assert status_of(finished_run)["generations"][0]["verdict"] == "promoted"
    second_round = rows(finished_run, Unit, "WHERE round = 2")
    early = sum(unit.positions for unit in second_round if unit.player == 0)
    assert {unit.player for unit in second_round} == {0, 1}
    assert early == 0.4 * sum(unit.positions for unit in second_round)
    assert rows(finished_run, Training)[1].last_unit == second_round[-1].number


def test_a_stopped_killed_and_moved_run_equals_an_unbroken_one(finished_run, tmp_path):
    folder = tmp_path / "broken"
    same = "--config", finished_run / "config.toml", "--generations=3", "--port=0"
    for workers, moment, blow in [
        (1, "Training on", signal.SIGINT),
        (2, "Generation 1 trained", signal.SIGKILL),
        (1, "Generation 2 trained", signal.SIGTERM),
    ]:
        with Background("run", folder, *same, "--workers", workers) as run:
            run.wait_for(moment)
            children = psutil.Process(run.process.pid).children(recursive=True)
            code = run.end(blow)
        assert "Traceback" not in run.output
        assert code == (-blow if blow is signal.SIGKILL else 0)
        assert status_of(folder)["state"] == "stopped"
        wait_until(lambda: not any(is_alive(c.pid) for c in children), seconds=30)  # noqa: B023
    moved = shutil.move(folder, tmp_path / "moved")
    fishladder("run", moved, *same, "--workers=3")
    assert outcome(moved) == outcome(finished_run)


def test_damaged_shards_are_played_again(run_copy):
    *_, missing, cut = sorted(run_copy.glob("shards/00003/*.parquet"))
    before = {path: path.read_bytes() for path in (missing, cut)}
    missing.unlink()
    cut.write_bytes(before[cut][:100])
    printed = fishladder("run", run_copy, "--generations=4", "--workers=2", "--port=0").stderr
    assert printed.count("will be played again") == 2
    assert {path: path.read_bytes() for path in before} == before
    assert status_of(run_copy)["positions"] == sum(unit.kept for unit in rows(run_copy, Unit))


def test_learning_survives_a_rejection(tmp_path, monkeypatch):
    def fit(shards, recipe, weights, placement):
        trained = train(shards, recipe, weights)
        (tmp_path / f"{sha256(trained.net)}.in").write_bytes(weights)
        (tmp_path / f"{sha256(trained.net)}.out").write_bytes(trained.checkpoint)
        return trained

    monkeypatch.setattr(learning, "_fit", fit)
    # One pair cannot show significance, so nothing is promoted.
    run, settings = tmp_path / "run", TINY | {"gate.max_pairs": 1, "selfplay.nodes": 20}
    arguments = *options(settings), "--generations=2", "--workers=2", "--port=0"
    assert execute(["run", str(run), *arguments]) == 0
    first, second = now(run).generations
    assert (first.verdict, second.verdict, now(run).champion) == ("inconclusive", "inconclusive", 0)
    weights = (tmp_path / f"{first.sha256}.out").read_bytes()
    assert (tmp_path / f"{second.sha256}.in").read_bytes() == weights
    assert rows(run, Training)[1].first_unit <= rows(run, Training)[0].last_unit


def test_a_run_that_has_stopped_gaining_adapts_and_says_so(tmp_path):
    # One pair cannot show significance, so nothing is promoted.
    stalled = {key: value for key, value in TINY.items() if key != "selfplay.nodes"}
    stalled |= {"gate.max_pairs": 1, "gate.patience": 2, "selfplay.ahead": 0}
    config = tmp_path / "config.toml"
    config.write_text("[[schedule]]\nfrom_positions = 0\nselfplay.nodes = 3\n")
    call = "run", tmp_path / "run", "--config", config, "--workers=2", "--port=0"
    done = fishladder(*call, *options(stalled), "--generations=3")
    notice = "2 candidates in a row failed, and the schedule now has selfplay.nodes = 6."
    assert done.stderr.count(notice) == 1
    assert f"Warning   The run has stopped gaining: {notice}" in done.stdout
    assert "selfplay.nodes = 12." in fishladder(*call, "--generations=5").stderr
    units = rows(tmp_path / "run", Unit)
    assert {unit.round: unit.nodes for unit in units} == {1: 3, 2: 3, 3: 6, 4: 6, 5: 12}


def test_a_live_run_is_steered(run_copy, tmp_path, monkeypatch):
    weak = tmp_path / "weak.safetensors"
    weak.write_bytes(random_net(Arch.parse("piece-128"), 1))
    fishladder("pause", run_copy)
    fishladder("stop", run_copy)
    fishladder("submit", run_copy, weak, "--note", "from elsewhere")
    monkeypatch.setenv("FISHLADDER_TOKEN", (run_copy / "token").read_text())
    with Background("run", run_copy, "--workers=2", "--port=0") as run:
        run.wait_for("Paused")
        assert len(now(run_copy).generations) == 3
        fishladder("set", run.url, "gate.bounds=0,150", "gate.clock=0.25", "gate.increment=0.002")
        fishladder("rollback", run.url, 1)
        run.wait_for("Done: roll back")
        assert (now(run_copy).champion, now(run_copy).state) == (1, "paused")

        httpx2.post(f"{run.url}/api/resume", headers=bearer(run_copy / "token")).raise_for_status()
        run.wait_for("Generation 4 rejected")
        fishladder("set", run.url, f"storage.min_free_mb={10**12}")
        run.wait_for("Waiting: the disk has less")
        assert status_of(run.url)["state"] == "waiting"
        fishladder("set", run.url, "storage.min_free_mb=0")
        wait_until(lambda: now(run_copy).state != "waiting")
        fishladder("stop", run.url)
        assert run.process.wait(60) == 0

    submitted = rows(run_copy, Generation)[4]
    assert (submitted.origin, submitted.note, submitted.parent) == (
        "submitted",
        "from elsewhere",
        1,
    )
    assert submitted.bounds == [0, 150]
    (gate,) = rows(run_copy, Match, "WHERE generation = 4")
    assert (gate.nodes, gate.seconds, gate.increment) == (0, 0.25, 0.002)
    assert all(command.applied_round for command in rows(run_copy, Command))


def test_the_log_tells_only_of_what_others_can_read(tmp_path, monkeypatch):
    folder, told = new_run(tmp_path), []
    monkeypatch.setattr(log, "log", lambda *line: told.append((line[-1], rows(tmp_path, Event))))
    with folder.ledger(writable=True) as ledger:
        monitor = Monitor(folder, ledger, report=print, deadline=0)
        with pytest.raises(KeyboardInterrupt), ledger.transaction():
            monitor.event("undone")
            raise KeyboardInterrupt
        with ledger.transaction():
            monitor.event("done")
    ((message, readable),) = told
    assert message == readable[-1].message == "done"


def test_an_old_engines_gate_starts_afresh_and_a_weak_champion_is_flagged(run_copy):
    """The ledger is set as if a random net had been promoted, with another gate under way."""
    folder, before = RunFolder(run_copy), status_of(run_copy)["generations"][2]
    with folder.ledger(writable=True) as ledger:
        ledger.query("UPDATE generations SET verdict = 'pending' WHERE number = 3")
        ledger.query("DELETE FROM matches WHERE generation = 3 AND kind != 'gate'")
        ledger.query(
            "UPDATE matches SET signature = 1, finished = 0, ptnml = '[9,0,0,0,0]' "
            "WHERE generation = 3"
        )
        ledger.set_fact("champion", before["parent"])
    printed = fishladder("run", run_copy, "--generations=3", "--workers=2", "--port=0").stderr
    assert "gate 3 starts afresh" in printed
    assert status_of(run_copy)["generations"][2]["ptnml"] == before["ptnml"]

    with folder.ledger(writable=True) as ledger:
        weak = folder.store_net(random_net(Arch.parse("piece-32"), 7))
        ledger.save(Generation(4, 1, "submitted", "piece-32", weak, 0.0, "promoted"))
        for opponent, anchor in ((1, None), (None, "uci:false")):
            kind, rules = "anchor" if anchor else "rating", (20, 100, 0.01, None, False, 0)
            ledger.save(Match(ledger.next_key(Match), kind, 4, opponent, anchor, *rules))
        ledger.set_fact("champion", 4)
    done = fishladder("run", run_copy, "--generations=4", "--workers=2", "--port=0")
    assert "Warning   generation 4 is weaker than its ancestor 1" in done.stdout
    assert "The anchor uci:false is skipped" in done.stderr


def test_a_resumed_run_knows_how_long_its_training_will_take(run_copy, monkeypatch):
    begin, expected = Monitor.begin, []

    def stop_at_training(monitor, state, task, progress=None, seconds=None):
        if state == "training":
            expected.append(seconds)
            raise FishladderError("seen enough")
        begin(monitor, state, task, progress, seconds)

    monkeypatch.setattr(Monitor, "begin", stop_at_training)
    assert execute(["run", str(run_copy), "--workers=2", "--port=0"]) == 1
    assert expected[0] > 0


def test_a_rollback_resets_the_trainer_and_divergence_spares_the_champion(run_copy, monkeypatch):
    def diverge(shards, recipe, weights, placement):
        raise Diverged(f"no numbers from {sha256(weights)}")

    with RunFolder(run_copy).ledger(writable=True) as ledger:
        ledger.query("UPDATE generations SET verdict = 'pending' WHERE number = 3")
    monkeypatch.setattr(learning, "_fit", diverge)
    assert execute(["rollback", str(run_copy), "1"]) == 0
    assert execute(["run", str(run_copy), "--workers=2", "--port=0"]) == 1
    status = now(run_copy)
    first, _, abandoned, *failed = status.generations
    assert (status.state, status.champion, abandoned.verdict) == ("failed", 1, "inconclusive")
    assert [(each.verdict, each.sha256) for each in failed] == [("rejected", None)] * 3
    assert {each.note for each in failed} == {f"no numbers from {first.sha256}"}


def test_a_failure_is_one_line_and_shows_in_the_status(tmp_path):
    folder = new_run(tmp_path, TINY)
    (net,) = tmp_path.glob("nets/*")
    net.write_bytes(b"damaged")
    done = fishladder("run", tmp_path, "--workers=1", "--port=0", check=False)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "differs from its hash" in done.stderr.splitlines()[-1]
    assert now(folder.root).state == "failed"
    assert now(folder.root).reason in rows(tmp_path, Event)[-1].message
