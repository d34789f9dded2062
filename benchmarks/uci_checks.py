"""Through a real `fishladder uci`: how fast it answers in mid-search, and its score on tactics."""

import argparse
import subprocess
import time
from pathlib import Path

import chess
import chess.engine

from fishladder_process import FISHLADDER


def answer_times(command, tries):
    """Milliseconds until `readyok` during a search, and until `bestmove` after `stop`."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as engine:

        def ask(text, answer):
            started = time.perf_counter()
            print(text, file=engine.stdin, flush=True)
            next(line for line in engine.stdout if line.startswith(answer))
            return 1000 * (time.perf_counter() - started)

        ask("uci", "uciok")
        for number in range(tries):
            ask("ucinewgame\ngo infinite", "info")
            time.sleep(number % 10 / 200)
            yield ask("isready", "readyok"), ask("stop", "bestmove")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player")
    parser.add_argument("suite", type=Path, help="EPD with `bm`, such as Win at Chess.")
    parser.add_argument("--movetime", type=int, default=100)
    options = parser.parse_args()
    command = [FISHLADDER, "uci", "--net", options.player]
    for name, times in zip(
        ("isready", "stop"), zip(*answer_times(command, 100), strict=True), strict=True
    ):
        print(f"{name}: median {sorted(times)[50]:.2f} ms, longest {max(times):.2f} ms")
    suite = [chess.Board.from_epd(line) for line in options.suite.read_text().strip().splitlines()]
    limit = chess.engine.Limit(time=options.movetime / 1000)
    with chess.engine.SimpleEngine.popen_uci(command) as engine:
        solved = sum(
            engine.play(board, limit, game=board).move in known["bm"] for board, known in suite
        )
    print(f"{solved} of {len(suite)} solved at {options.movetime} ms")


if __name__ == "__main__":
    main()
