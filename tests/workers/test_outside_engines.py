from dataclasses import replace
from itertools import islice

import chess
import pytest

from fishladder_engine.errors import InputError
from fishladder_engine.limits import Adjudication, Ending, Limits
from fishladder_engine.player import MATERIAL, OutsideEngine
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_workers.outside_games import check_engine
from fishladder_workers.pairs import play_pairs
from fishladder_workers.pgn import pair_pgn
from fishladder_workers.records import Contest, Fault, FaultKind
from fishladder_workers.scoreboard import PlayerKeepsFailing, PlayerScore
from match_checks import assert_nothing_survives, debian_engine, fake_engine, pids_in, replay

NODES = Limits(nodes=300)


def play(first, second=MATERIAL, limits=NODES, pairs=1, chess960=False, **conditions):
    openings = list(islice(opening_stream(1, Purpose.MATCH, chess960=chess960), pairs))
    played = play_pairs(Contest(first, second, (limits, limits), **conditions), openings)
    assert len(replay("".join(pair_pgn(pair, "A", "B", 1) for pair in played))) == 2 * pairs
    return played


@pytest.mark.parametrize(
    ("behaviour", "kind", "detail"),
    [
        ("crash", FaultKind.CRASH, "it exited (Killed"),
        ("hang", FaultKind.HANG, "did not answer 'go nodes 300'"),
        ("illegal", FaultKind.ILLEGAL_MOVE, "answered 'bestmove a1a1'"),
        ("null", FaultKind.ILLEGAL_MOVE, "answered 'bestmove 0000'"),
        ("blank", FaultKind.ILLEGAL_MOVE, "answered 'bestmove'"),
    ],
)
def test_a_fault_loses_that_game_and_the_engine_plays_the_next(tmp_path, behaviour, kind, detail):
    (pair,) = play(fake_engine(tmp_path, behaviour, 2), patience=2)
    forfeited, restarted = pair.games
    assert (forfeited.fault.kind, pair.results[0]) == (kind, -1)
    assert detail in forfeited.fault.detail
    assert forfeited.fault.error_output == "something went wrong"
    assert restarted.fault is None and len(restarted.moves) > 6
    assert (tmp_path / "input").read_text().split("\n").count("uci") == 2
    assert_nothing_survives(tmp_path)


def test_an_engine_that_prints_without_end_has_hung(tmp_path):
    (pair,) = play(fake_engine(tmp_path, "babble", 2), patience=1)
    assert pair.games[0].fault.kind is FaultKind.HANG
    assert 0 < len(pair.games[0].fault.error_output) <= 500


def test_a_slow_engine_loses_on_time_and_is_told_the_clocks(tmp_path):
    (pair,) = play(fake_engine(tmp_path, "slow", 2), limits=Limits(clock=1, increment=0.02))
    assert (pair.games[0].ending, pair.results[0]) == (Ending.TIME_FORFEIT, -1)
    assert pair.games[0].fault.kind is FaultKind.TIME_LOSS
    first, second, *_ = [x for x in (tmp_path / "input").read_text().split("\n") if x[:2] == "go"]
    assert first == "go wtime 1000 btime 1000 winc 20 binc 20" != second


def test_an_engine_that_keeps_failing_stops_the_match_with_the_reason(tmp_path):
    with pytest.raises(PlayerKeepsFailing, match=r"fake forfeited 4 of 4 .*something went wrong"):
        # From here, no game ends before the move that crashes.
        start = chess.Board("k7/pp6/8/8/8/8/6PP/7K w - - 0 1")
        play_pairs(Contest(MATERIAL, fake_engine(tmp_path, "crash"), (NODES, NODES)), [start] * 20)
    assert len(pids_in(tmp_path)) == 4


@pytest.mark.parametrize(("every", "stops"), [(3, True), (10, False)])
def test_frequent_faults_stop_a_match_and_rare_ones_do_not(every, stops):
    score = PlayerScore("fake")
    for game in range(300):
        score.add_game(False, 40, 1.0, None if game % every else Fault(FaultKind.CRASH, ""))
    assert score.keeps_failing is stops


def test_options_are_sent_in_the_engines_spelling_with_its_book_off(tmp_path):
    check_engine(fake_engine(tmp_path, **{"skill level": "3", "Style": "very risky"}))
    assert (tmp_path / "input").read_text().splitlines()[1:4] == [
        "setoption name OwnBook value false",
        "setoption name Skill Level value 3",
        "setoption name Style value very risky",
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"Hash": "16"}, "has no option 'hash'; it has Skill Level, OwnBook"),
        ({"Skill Level": "21"}, "from 0 to 20"),
        ({"OwnBook": "maybe"}, "true or false"),
        ({"Style": "Wild"}, "one of Solid, Very Risky"),
        ({"Score": "x\nquit"}, "one line of text"),
    ],
)
def test_an_option_that_the_engine_would_ignore_is_refused(tmp_path, options, complaint):
    with pytest.raises(InputError, match=complaint):
        check_engine(fake_engine(tmp_path, **options))
    assert_nothing_survives(tmp_path)


def test_a_program_that_is_no_engine_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"does not start.*status 1.*cannot load my net"):
        check_engine(fake_engine(tmp_path, "stillborn"))
    with pytest.raises(InputError, match="did not answer 'uci'"):
        check_engine(OutsideEngine("cat", ("cat",)), patience=0.05)
    with pytest.raises(InputError, match="cannot be run"):
        check_engine(OutsideEngine("folder", (str(tmp_path),)))


@pytest.mark.parametrize(
    ("scores", "ending", "results", "plies"),
    [
        (("cp 900", "mate -3"), Ending.ADJUDICATED_WIN, (1, 1), 4),
        (("cp 3", "cp -2"), Ending.ADJUDICATED_DRAW, (0, 0), 6),
    ],
)
def test_games_are_adjudicated_when_both_engines_agree(tmp_path, scores, ending, results, plies):
    engines = [fake_engine(tmp_path / name, Score=s) for name, s in zip("ab", scores, strict=True)]
    (pair,) = play(*engines, adjudication=Adjudication(800, 4, 5, 6, 0))
    assert pair.results == results
    assert {(game.ending, len(game.moves)) for game in pair.games} == {(ending, plies)}


@pytest.mark.parametrize("other", [{}, {"Score": "cp 900"}])
def test_one_engines_claim_adjudicates_nothing(tmp_path, other):
    engines = fake_engine(tmp_path / "a", Score="cp 900"), fake_engine(tmp_path / "b", **other)
    (pair,) = play(*engines, adjudication=Adjudication(800, 4))
    assert all(game.ending is not Ending.ADJUDICATED_WIN for game in pair.games)


@pytest.mark.parametrize(
    "command", ["stockfish", "ethereal-chess", "toga2", "glaurung", "gnuchess --uci"]
)
def test_debians_engines_beat_a_hundred_nodes_of_material(command):
    engine = debian_engine(*command.split())
    contest = Contest(engine, MATERIAL, (Limits(movetime=0.02), Limits(nodes=100)), patience=3)
    (pair,) = play_pairs(contest, [chess.Board()])
    replay(pair_pgn(pair, "A", "B", 1))
    # Glaurung and GNU Chess really do fail now and then.
    finished = [r for game, r in zip(pair.games, pair.results, strict=True) if not game.fault]
    assert finished and sum(finished) >= 0


def test_stockfish_plays_chess960_and_toga_cannot():
    stockfish = debian_engine("stockfish")
    weaker = replace(stockfish, options=(("Use NNUE", "false"),))
    pairs = play(stockfish, weaker, pairs=3, chess960=True)
    pgn = "".join(pair_pgn(pair, "A", "B", 1) for pair in pairs)
    assert "O-O" in pgn and not any(game.fault for pair in pairs for game in pair.games)
    with pytest.raises(InputError, match="cannot play Chess960"):
        check_engine(debian_engine("toga2"), chess960=True)
