"""A UCI engine that plays random moves and misbehaves on request.

Usage: fake_engine.py FOLDER [FAULT [EVERY]]. It commits FAULT at its third move in the first of
every EVERY games, counted over restarts. FOLDER gets a log of its input and its process ids.
"""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import chess

OPTIONS = """\
option name Skill Level type spin default 1 min 0 max 20
option name OwnBook type check default true
option name Style type combo default Solid var Solid var Very Risky
option name Score type string default
option name UCI_Chess960 type check default false"""


def record(name, line):
    with (Path(sys.argv[1]) / name).open("a") as file:
        print(line, file=file)


def misbehave(fault):
    """Its last words, or None to play on."""
    print("something went wrong", file=sys.stderr, flush=True)
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        record("pids", subprocess.Popen(["sleep", "600"]).pid)
        time.sleep(600)
    while fault == "babble":
        print("info string " + "la" * 1000)
        print("la" * 1000, file=sys.stderr)
    if fault == "slow":
        time.sleep(1.5)
    return {"illegal": "bestmove a1a1", "null": "bestmove 0000", "blank": "bestmove"}.get(fault)


def main(fault=None, every="1"):
    record("pids", os.getpid())
    settings, board, games, moves = {}, chess.Board(), 0, 0
    for line in map(str.strip, sys.stdin):
        record("input", line)
        if line == "uci" and fault == "stillborn":
            sys.exit("cannot load my net")
        elif line == "uci":
            print(f"id name Fake\n{OPTIONS}\nuciok", flush=True)
        elif line == "isready":
            print("readyok", flush=True)
        elif line.startswith("setoption"):
            name, _, settings[name] = line.removeprefix("setoption name ").partition(" value ")
        elif line == "ucinewgame":
            games, moves = (Path(sys.argv[1]) / "input").read_text().count("ucinewgame"), 0
        elif line.startswith("position"):
            start, _, played = line.removeprefix("position ").partition(" moves ")
            fen = chess.STARTING_FEN if start == "startpos" else start.removeprefix("fen ")
            board = chess.Board(fen, chess960="UCI_Chess960" in settings)
            for move in played.split():
                board.push_uci(move)
        elif line.startswith("go"):
            moves += 1
            is_due = fault and moves == 3 and (games - 1) % int(every) == 0
            if "Score" in settings:
                print("info depth 1 score", settings["Score"])
            move = random.Random(board.fen()).choice(list(board.legal_moves))
            print((is_due and misbehave(fault)) or f"bestmove {move}", flush=True)
        elif line == "quit":
            return


if __name__ == "__main__":
    main(*sys.argv[2:])
