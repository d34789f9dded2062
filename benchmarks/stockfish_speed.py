"""S, the unit of speed: the nodes that Stockfish searches in a CPU-second, here and now."""

import shutil
from contextlib import contextmanager

import chess.engine
import psutil


@contextmanager
def stockfish_meter():
    """Yields a function from a board and a node limit to the nodes and CPU-seconds spent."""
    program = shutil.which("stockfish") or "/usr/games/stockfish"
    with chess.engine.SimpleEngine.popen_uci(program) as engine:
        process = psutil.Process(engine.transport.get_pid())

        def search(board, nodes):
            engine.analyse(board, chess.engine.Limit(nodes=1), game=object())  # Clears its tables.
            before = sum(process.cpu_times()[:2])
            info = engine.analyse(board, chess.engine.Limit(nodes=nodes), game=engine.protocol.game)
            return info["nodes"], sum(process.cpu_times()[:2]) - before

        yield search
