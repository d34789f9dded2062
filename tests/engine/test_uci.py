import random
import subprocess
import threading

import chess
import chess.engine
import pytest

from chess_samples import random_game, random_player
from fishladder_engine.player import MATERIAL
from fishladder_engine.searcher import Searcher
from fishladder_engine.uci import Session
from fishladder_process import FISHLADDER
from fishladder_services.players import resolve_own_player


def talk(*commands, player=MATERIAL):
    said = []
    Session("test", player, resolve_own_player, lambda text: said.extend(text.split("\n"))).serve(
        commands
    )
    return said


def run(*arguments, given=b""):
    return subprocess.run([FISHLADDER, *arguments], input=given, capture_output=True, check=False)


@pytest.fixture(scope="module")
def engine():
    with chess.engine.SimpleEngine.popen_uci([FISHLADDER, "uci"], timeout=120) as process:
        yield process


@pytest.mark.parametrize("chess960", [False, True])
def test_python_chess_plays_a_whole_game_with_pondering(engine, chess960):
    board = chess.Board.from_chess960_pos(77) if chess960 else chess.Board()
    clock = chess.engine.Limit(white_clock=0.2, black_clock=0.2, remaining_moves=40)
    while not board.is_game_over(claim_draw=True):
        move = engine.play(board, clock, ponder=board.ply() % 3 == 0, game=chess960).move
        assert board.is_legal(move)
        board.push(move)


@pytest.mark.parametrize("threads", [1, 3])
def test_several_lines_are_distinct_sorted_and_legal(engine, threads):
    board, options = chess.Board(), {"Threads": threads, "UCI_ShowWDL": True}
    for limit in (chess.engine.Limit(depth=7), chess.engine.Limit(nodes=20_000)):
        lines = engine.analyse(board, limit, multipv=4, options=options)
        assert len({line["pv"][0] for line in lines}) == 4
        for line in lines:
            board.variation_san(line["pv"])
            assert line["wdl"].white().total() == 1000
            assert line["nodes"] <= (limit.nodes or 10**9) + threads
        scores = [line["score"].white() for line in lines]
        assert limit.nodes or scores == sorted(scores, reverse=True)


def test_searchmoves_limits_the_choice():
    assert talk("position startpos", "go searchmoves a2a3 h2h3 depth 4")[-1].split()[1] in (
        "a2a3",
        "h2h3",
    )


@pytest.mark.parametrize(
    ("go", "release"), [("go infinite", "stop"), ("go ponder movetime 5", "ponderhit")]
)
def test_the_best_move_waits_even_when_the_search_has_ended(go, release):
    said, ended = [], threading.Event()

    def write(text):
        said.append(text)
        if text.startswith("info depth 120"):
            ended.set()

    def commands():
        yield from ("position fen 6k1/5ppp/8/8/8/8/8/R5K1 w - - 0 1", go)
        assert ended.wait(60)
        yield from ("isready", release)

    Session("test", MATERIAL, resolve_own_player, write).serve(commands())
    assert said[-2:] == ["readyok", "bestmove a1a8"]


@pytest.mark.parametrize(
    ("fen", "score"),
    [("R5k1/5ppp/8/8/8/8/8/6K1 b - -", "mate 0"), ("k7/2Q5/8/8/8/8/8/7K b - -", "cp 0")],
)
def test_a_finished_game_has_no_best_move(fen, score):
    assert talk(f"position fen {fen}", "go depth 3") == [
        f"info depth 0 score {score}",
        "bestmove (none)",
    ]


def test_a_game_of_a_thousand_plies_and_the_most_moves():
    shuffle = "position startpos moves" + " g1f3 g8f6 f3g1 f6g8" * 250
    assert talk(shuffle, shuffle + " e2e4", "go depth 4")[-1].split()[1][1] in "78"
    most = "position fen R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1"
    assert talk(most, "go perft 1", "quit")[-1] == "Nodes searched: 218"


@pytest.mark.parametrize(
    "command",
    [
        "position fen 8/8/8/8/8/8/8/8 w - - 0 1",
        "position startpos moves e2e4 e7e5 e1e3",
        "position",
        "position startpos moves e2e4 0000",
        "go depth x",
        "go perft 99",
        "go searchmoves a1a1",
        "flip",
        "setoption name Hash value 0",
        "setoption name Nope",
        "setoption name EvalFile value missing.net",
        "position " + "x" * 10**6,
    ],
    ids=lambda command: command[:40],
)
def test_a_bad_command_gets_one_line_and_changes_nothing(command):
    complaint, *rest = talk("position startpos moves e2e4", command, "go perft 3")
    assert complaint.startswith("info string")
    assert rest[-1] == "Nodes searched: 13160"


def test_random_commands_never_crash():
    rng = random.Random(1)
    starts = [
        "position",
        "position startpos moves",
        "position fen",
        "go",
        "go nodes 50",
        "setoption name",
        "",
    ]
    words = "fen moves e2e4 e7e5 e1g1 0000 depth nodes wtime winc mate movestogo ponder value -1 0"
    words = [
        *words.split(),
        "MultiPV",
        "searchmoves",
        "9" * 18,
        "\0",
        "٣",
        *chess.STARTING_FEN.split(),
    ]
    commands = [
        f"{rng.choice(starts)} {' '.join(rng.choices(words, k=rng.randrange(6)))}"
        for _ in range(3000)
    ]
    said = talk(*(line for command in commands for line in (command, "stop")), "isready")
    assert "readyok" in said
    assert sum(line.startswith("bestmove") for line in said) > 100


def test_evalfile_and_a_wdl_head_are_used(tmp_path):
    player = random_player("piece-32+wdl")
    (tmp_path / "my net").write_bytes(player.data)
    commands = "setoption name UCI_ShowWDL value true", "go depth 1"
    loaded = talk(f"setoption name evalfile value {tmp_path / 'my net'}", *commands)[0]
    assert loaded.split(" nps")[0] == talk(*commands, player=player)[0].split(" nps")[0]
    assert loaded.split(" nps")[0] != talk(*commands)[0].split(" nps")[0]


def test_eval_reads_a_file_as_windows_saves_it_and_names_a_bad_line():
    fens = [board.fen() for board in random_game(1, 20)]
    text = "\ufeff" + "\r\n".join(fens) + "\r\n\r\nnot a fen\r\n"
    result, searcher = run("eval", "material", given=text.encode()), Searcher(MATERIAL, 0)
    expected = [searcher.evaluate(chess.Board(fen, chess960=True)) for fen in fens]
    assert [int(word) for word in result.stdout.split()] == expected
    assert result.returncode == 2
    assert result.stderr.startswith(b"fishladder: line 22: illegal FEN")


def test_bench_counts_the_same_nodes_over_uci():
    nodes, *words = run("bench").stdout.split()
    assert words[::2] == [b"nodes", b"nps"]
    assert run("uci", given=b"bench\n").stdout.split()[0] == nodes
