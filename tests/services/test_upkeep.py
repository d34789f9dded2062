"""`verify`, `prune`, the disk budget, and a run that the first release stored."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fishladder_engine.bench import signature
from fishladder_process import outcome
from fishladder_services.loop import selfplay
from fishladder_services.loop.window import first_unit_ever_needed, window_of
from fishladder_services.players import resolve_own_player
from fishladder_services.settings.model import Settings
from fishladder_services.settings.schedule import settings_at
from fishladder_storage import ledger as ledger_module
from fishladder_storage.ledger import Ledger
from fishladder_storage.records import Event, Unit
from fishladder_storage.run_folder import RunFolder
from fishladder_storage.shards import read_shard, rows_digest
from running import TINY, contents, new_run

STORED_RUNS = sorted((Path(__file__).parents[1] / "stored_runs").iterdir())


def report(run, command_line, status=0):
    return json.loads(run(f"{command_line} --json", status).out)


def change(folder, sql):
    with RunFolder(folder).ledger(writable=True) as ledger:
        ledger.query(sql)


@pytest.mark.parametrize("stored", STORED_RUNS, ids=lambda path: path.name)
def test_a_run_of_an_earlier_release_opens_verifies_and_goes_on(run, stored, tmp_path):
    folder = RunFolder(shutil.copytree(stored, tmp_path / "old"))
    before = report(run, "status old")["generations"]
    assert [each["verdict"] for each in before] == ["rejected", "inconclusive", "promoted"]
    assert resolve_own_player("old").data == folder.net(before[2]["sha256"]).read_bytes()
    with folder.ledger() as ledger:
        units = ledger.all(Unit)
    assert all(rows_digest(read_shard(folder.shard(unit))) == unit.digest for unit in units)
    checked = report(run, "verify old --replay 100 --workers 1")
    others = sum(other["units"] for other in checked["other_engines"])
    assert others == (0 if units[0].signature == signature() else len(units))
    assert len(checked["replayed"]) + others == checked["shards"] == len(units)

    folder.shard(units[0]).unlink()
    run("run old --generations 4 --workers 1 --port 0")
    assert report(run, "status old")["generations"][2]["sha256"] == before[2]["sha256"]
    assert report(run, "verify old")["shards"] > len(units)
    assert contents(stored, "nets/*").items() < contents(folder.root, "nets/*").items()


def test_verify_names_every_damaged_file_and_changes_nothing(run, run_copy):
    assert report(run, "verify copy")["ok"]
    cut, altered, missing, *_ = sorted(run_copy.glob("shards/*/*"))
    net, checkpoint = next(run_copy.glob("nets/*")), next(run_copy.glob("checkpoints/*"))
    stray = Path(shutil.copy(cut, cut.with_name("copy.parquet")))
    cut.write_bytes(cut.read_bytes()[:-1])
    for path in (altered, net):
        path.write_bytes(path.read_bytes()[::-1])
    for path in (missing, checkpoint):
        path.unlink()
    config = run_copy / "config.toml"
    config.write_text(config.read_text().replace("seed = 1", "seed = 2"))
    before = contents(run_copy)
    problems = report(run, "verify copy", status=1)["problems"]
    assert {run_copy / each["path"]: each["problem"].partition(":")[0] for each in problems} == {
        cut: "is cut short",
        altered: "differs from its hash",
        missing: "is missing",
        net: "differs from its hash",
        checkpoint: "is missing",
        stray: "is no shard of this run",
        config: "cannot be used",
    }
    assert contents(run_copy) == before


def test_a_replay_tells_false_units_from_those_of_another_engine(run, run_copy):
    change(run_copy, "UPDATE units SET signature = 7 WHERE number > 2")
    change(run_copy, "UPDATE units SET seed = seed + 1 WHERE number = 2")
    printed = run("verify copy --replay 100 --workers 1", status=1).out
    assert "00000002.parquet differs from its replay" in printed
    assert "Replayed 2 units: 1 gave the same rows" in printed
    assert "are of another engine and cannot be replayed: its signature is 7" in printed


def test_pruning_changes_no_later_result(run, run_copy, tmp_path):
    before, status = contents(run_copy), report(run, "status copy")
    planned = report(run, "prune copy --keep 1kB --dry-run")
    assert planned["deleted_shards"] > 0
    assert report(run, "prune copy --keep 1GiB")["deleted_shards"] == 0
    assert contents(run_copy, "*.parquet").items() < before.items() == contents(run_copy).items()
    shutil.copytree(run_copy, tmp_path / "pruned")
    just_over = status["shard_bytes"] - 1
    assert report(run, f"prune pruned --keep {just_over}B")["deleted_shards"] == 1
    assert "Later windows need all of that" in run("prune pruned --keep 0").out
    sizes = [path.stat().st_size for path in tmp_path.glob("pruned/shards/*/*")]
    assert sum(sizes) == planned["kept_bytes"] == report(run, "status pruned")["shard_bytes"]

    run("run copy --generations 4 --workers 2 --port 0")
    printed = run("run pruned --generations 4 --workers 5 --port 0 --set storage.budget_gb=1e-6")
    assert "over storage.budget_gb" in printed.err
    assert outcome(run_copy)["generations"] == outcome(tmp_path / "pruned")["generations"]
    shards, fewer = contents(run_copy, "*.parquet"), contents(tmp_path / "pruned", "*.parquet")
    assert fewer.items() < shards.items()
    assert int(min(fewer).stem) > planned["first_kept_unit"]
    assert contents(run_copy, "nets/*") == contents(tmp_path / "pruned", "nets/*")
    assert report(run, "verify pruned --replay 1")["shards"] == len(fewer)


@pytest.mark.parametrize("text", ["20", "-1GB", "lots", "1e3GB"])
def test_prune_wants_a_size(refused, finished_run, text):
    assert "is not a size" in refused("prune", finished_run, f"--keep={text}")


windows = st.fixed_dictionaries(
    {"window": st.floats(0.05, 1), "max_window_positions": st.integers(100, 20_000)}
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    rounds=st.lists(st.lists(st.integers(10, 900), min_size=1, max_size=4), max_size=12),
    first=windows,
    stages=st.dictionaries(st.integers(0, 12_000), windows, max_size=3),
)
def test_no_later_window_needs_what_may_be_dropped(rounds, first, stages):
    schedule = [{"from_positions": start, "train": stages[start]} for start in sorted(stages)]
    chosen = Settings.model_validate({"train": first, "schedule": schedule})
    planned = droppable = 0
    with scratch_ledger() as ledger:
        for number, sizes in enumerate(rounds, 1):
            ledger.set_fact("round", number)
            droppable = max(droppable, first_unit_ever_needed(ledger, chosen))
            for size in sizes:
                unit = Unit(ledger.next_key(Unit), number, 0, 0, size, 1, False, kept=size + 7)
                ledger.save(unit)
            planned += sum(sizes)
            ledger.set_fact("planned_positions", planned)
            droppable = max(droppable, first_unit_ever_needed(ledger, chosen))
            window = window_of(ledger, number, settings_at(chosen, planned).train)
            assert window.units[0].number >= droppable
            ledger.set_fact("trained_positions", window.all_positions)


@contextmanager
def scratch_ledger():
    with TemporaryDirectory() as folder, Ledger.create(Path(folder, "ledger")) as ledger:
        ledger.query("PRAGMA synchronous = OFF")
        yield ledger


def test_a_unit_that_always_fails_stops_the_run(run, tmp_path, monkeypatch):
    def fail(player, unit):
        raise ArithmeticError("no luck")

    monkeypatch.setattr(selfplay, "play_unit", fail)
    new_run(tmp_path / "run", TINY)
    *earlier, last = run("run run --workers 1 --port 0", status=1).err.splitlines()
    assert "Trying again: a worker failed with ArithmeticError: no luck" in earlier
    assert "unit 1 failed: a worker failed with ArithmeticError: no luck" in last
    assert report(run, "status run")["state"] == "failed"


def test_the_event_log_is_bounded(monkeypatch):
    monkeypatch.setattr(ledger_module, "_EVENTS_KEPT", 3)
    with scratch_ledger() as ledger:
        for number in range(10):
            ledger.add_event(str(number))
        assert [event.message for event in ledger.all(Event)] == ["7", "8", "9"]


def test_a_setting_from_a_newer_release_is_refused(refused, run_copy):
    change(
        run_copy, "UPDATE facts SET value = json_set(value, '$.warp', 9) WHERE name = 'settings'"
    )
    assert "warp is from a newer fishladder" in refused("prune", run_copy, "--keep=1GB")
