"""What the tests of matches share: a misbehaving engine, and python-chess as the referee."""

import io
import shutil
import sys
from pathlib import Path

import chess.pgn
import pytest

from fishladder_engine.player import OutsideEngine
from waiting import is_alive, wait_until


def fake_engine(folder, *behaviour, **options):
    folder.mkdir(exist_ok=True)
    script = Path(__file__).with_name("fake_engine.py")
    command = (sys.executable, str(script), str(folder), *map(str, behaviour))
    return OutsideEngine("fake", command, tuple(options.items()))


def debian_engine(program, *arguments):
    path = shutil.which(program) or shutil.which(program, path="/usr/games")
    if not path:
        pytest.skip(f"{program} is not installed")
    return OutsideEngine(program, (path, *arguments))


def pids_in(folder):
    path = folder / "pids"
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def assert_nothing_survives(folder):
    assert pids_in(folder)
    wait_until(lambda: not any(map(is_alive, pids_in(folder))), seconds=10)


def replay(pgn):
    """The games of a PGN text, each checked to be legal and to end as its tags say."""
    file = io.StringIO(pgn)
    games = list(iter(lambda: chess.pgn.read_game(file), None))
    for game in games:
        assert not game.errors
        board = game.end().board()
        is_drawn = board.is_repetition(3) or board.is_fifty_moves()
        by_rule = board.result() if board.is_game_over() else "1/2-1/2" if is_drawn else None
        if by_rule or game.headers["Termination"] == "normal":
            assert by_rule == game.headers["Result"]
    return games
