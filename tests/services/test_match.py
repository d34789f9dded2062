import json
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from fishladder_process import FISHLADDER
from fishladder_workers.pool import Pool
from match_checks import assert_nothing_survives, fake_engine, pids_in, replay
from waiting import wait_until

QUICK = "--nodes 200 --workers 1"


def fake_player(*arguments):
    return "uci:" + shlex.join(fake_engine(*arguments).command)


def test_sprt_prints_fishtests_block(run):
    assert run("sprt --ptnml 21,48,77,66,44 --bounds 0,30").out.splitlines() == [
        "LLR: 4.59 (-2.94,2.94) <0.00,30.00>",
        "Total: 512",
        "Ptnml(0-2): 21, 48, 77, 66, 44",
        "Elo: 43.66 ± 25.6 (95%) LOS: 100.0%",
        "nElo: 51.94 ± 30.8 (95%)",
        "H1 accepted",
    ]
    values = json.loads(run("sprt --ptnml 0,0,0,0,0 --json").out)
    assert (values["llr"], values["los"], values["ptnml"]) == (None, 0.5, [0] * 5)


def test_the_score_of_a_match_is_that_of_its_pgn(run):
    Path("book.pgn").write_text("1. e4 e5 *\n1. d4 d5 *\n1. d4 d5 *")
    output = run(f"match random material --games 20 {QUICK} --book book.pgn --pgn out.pgn --json")
    assert "2 openings, without 1 duplicates" in output.err and "has run out" in output.err
    values, games = json.loads(output.out), replay(Path("out.pgn").read_text())
    assert len({tuple(game.mainline_moves()) for game in games}) == 20
    won = {"1-0": "White", "0-1": "Black"}
    winners = [game.headers.get(won.get(game.headers["Result"], "Nobody")) for game in games]
    counts = [winners.count(name) for name in ("random", None, "material")]
    assert [values["wins"], values["draws"], values["losses"]] == counts
    assert (sum(values["ptnml"]), values["llr"], values["result"]) == (10, None, None)


def test_an_sprt_ends_with_a_result_or_at_its_cap(run):
    decided = json.loads(run(f"match material random --sprt 0,60 {QUICK} --json").out)
    assert decided["result"] == "H1" and decided["llr"] > 2.94
    capped = run(f"match material random --sprt 0,5 --max-games 6 {QUICK}").out
    assert "Total: 6 W: " in capped and "No verdict" in capped


@pytest.mark.parametrize("limit", ["--movetime 1", "--tc 0.3+0.005"])
def test_timed_games_are_played_out(run, limit):
    run(f"match material material --games 2 {limit} --workers 1 --chess960 --pgn out.pgn")
    games = replay(Path("out.pgn").read_text())
    assert [game.headers["White"] for game in games] == ["material (A)", "material (B)"]
    assert all(game.headers["Variant"] == "Chess960" and game.end().ply() > 20 for game in games)


def test_a_resumed_match_equals_an_unbroken_one(run):
    command = f"match material random {QUICK} --json"
    whole = run(f"{command} --games 12 --pgn whole.pgn").out
    run(f"{command} --games 4 --pgn parts.pgn --state state.json")
    for _ in range(2):
        assert run(f"{command} --games 12 --pgn parts.pgn --state state.json").out == whole
    assert Path("parts.pgn").read_text() == Path("whole.pgn").read_text()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda saved: saved | {"conditions": "other"}, "other players"),
        (lambda saved: {"version": 2}, "newer fishladder"),
        (lambda saved: saved | {"ptnml": [1, 2]}, "not the saved state"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_and_kept(run, change, complaint):
    command, state = f"match material random {QUICK} --state state.json", Path("state.json")
    run(f"{command} --games 2")
    assert "other players" in run(f"{command} --games 4 --seed 1", status=2).err
    state.write_text(changed := json.dumps(change(json.loads(state.read_text()))))
    assert complaint in run(f"{command} --games 4", status=2).err
    assert state.read_text() == changed


def test_a_match_on_a_cluster_equals_one_played_here(run):
    command = "match material random --games 40 --nodes 200 --json"
    with Pool(2):
        import ray

        joining = [
            FISHLADDER,
            *command.split(),
            "--ray-address",
            ray.get_runtime_context().gcs_address,
        ]
        on_cluster = subprocess.run(
            joining, capture_output=True, text=True, timeout=120, check=True
        )
    assert on_cluster.stdout == run(f"{command} --workers 1").out


def test_forfeits_are_in_the_report(run, tmp_path):
    player = shlex.quote(fake_player(tmp_path, "illegal", 4))
    report = run(f"match material {player} --games 4 {QUICK}").out
    assert "forfeited 1 of 4 games (illegal move: 1)" in report
    assert "something went wrong" in report and "Time a move: material " in report


def test_an_engine_that_keeps_failing_on_ray_ends_the_match(run, tmp_path):
    player = shlex.quote(fake_player(tmp_path, "crash"))
    output = run(f"match {player} material --games 100 --nodes 200 --workers 2", status=1)
    assert "the match is stopped" in output.err and "something went wrong" in output.err
    assert_nothing_survives(tmp_path)


@pytest.mark.parametrize(
    ("workers", "ending"), [(1, signal.SIGINT), (1, signal.SIGKILL), (2, signal.SIGTERM)]
)
def test_a_hung_engine_and_its_child_end_with_the_match(tmp_path, workers, ending):
    options = f"--games 2 --nodes 200 --patience 100 --workers {workers}".split()
    command = [FISHLADDER, "match", fake_player(tmp_path, "hang"), "material", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as match:
        try:
            wait_until(lambda: len(pids_in(tmp_path)) == 3, seconds=120)  # Check, play, child.
        finally:
            match.send_signal(ending)
        assert "Traceback" not in match.communicate(timeout=30)[1]
    assert_nothing_survives(tmp_path)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--nodes 1", "either --games"),
        ("--nodes 1 --games 2 --sprt 0,5", "either --games"),
        ("--nodes 1 --games 3", "even number"),
        ("--nodes 1 --sprt 0,500", "between -200 and 200"),
        ("--games 2", "exactly one of"),
        ("--games 2 --nodes 1 --tc 1", "exactly one of"),
        ("--games 2 --nodes 0", "--nodes"),
        ("--games 2 --tc 0+1", "not a time control"),
        ("--games 2 --tc 40/60", "not a time control"),
        ("--games 2 --movetime 1 --equal-time", "needs --nodes"),
        ("--games 2 --nodes 1 --resign 500", "--resign CENTIPAWNS,PLIES"),
        ("--games 2 --nodes 1 --draw 1,2,-3", "--draw CENTIPAWNS,PLIES,AFTER_PLY"),
        ("--games 2 --nodes 1 --patience nan", "--patience"),
        ("--games 2 --nodes 1 --book absent.epd --pgn out.pgn", "No such file"),
        ("--games 2 --nodes 1 --book a.pgn --pgn ./a.pgn", "different files"),
        ("--games 2 --nodes 1 --pgn absent/out.pgn", "No such file"),
    ],
)
def test_wrong_input_gets_one_line_and_changes_nothing(run, tmp_path, options, complaint):
    output = run(f"match material material {options}", status=2)
    assert complaint in output.err and output.err.count("\n") == 1
    assert not output.out and not list(tmp_path.iterdir())
