"""The runner's CPU time a move with outside engines, beside a plain python-chess loop."""

import shutil
import time
from collections.abc import Sequence
from itertools import islice

import chess
import chess.engine

from fishladder_engine.limits import Adjudication, Limits
from fishladder_engine.player import OutsideEngine
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_workers.pairs import play_pairs
from fishladder_workers.records import Contest

NODES, ROUNDS, PAIRS = 1000, 3, 6
STOCKFISH = shutil.which("stockfish") or "/usr/games/stockfish"


def our_runner(openings: Sequence[chess.Board]) -> int:
    engine = OutsideEngine("stockfish", (STOCKFISH,))
    to_the_end = Adjudication(win_plies=0, draw_plies=0)
    pairs = play_pairs(Contest(engine, engine, (Limits(nodes=NODES),) * 2, to_the_end), openings)
    return sum(len(game.scores) for pair in pairs for game in pair.games)


def python_chess_loop(openings: Sequence[chess.Board]) -> int:
    """The least that plays the same games: no scores, clocks or adjudication."""
    start, moves = chess.engine.SimpleEngine.popen_uci, 0
    with start(STOCKFISH) as white, start(STOCKFISH) as black:
        for game, opening in enumerate([*openings, *openings]):
            board = opening.copy()
            while not (board.is_game_over() or board.is_fifty_moves() or board.is_repetition(3)):
                engine = white if board.turn == chess.WHITE else black
                move = engine.play(board, chess.engine.Limit(nodes=NODES), game=game).move
                assert move
                board.push(move)
                moves += 1
    return moves


def main() -> None:
    stream = opening_stream(0, Purpose.MATCH)
    totals = {runner: [0.0, 0] for runner in (our_runner, python_chess_loop)}
    for _ in range(ROUNDS):
        openings = list(islice(stream, PAIRS))
        for runner, total in totals.items():
            started = time.process_time()
            total[1] += runner(openings)
            total[0] += time.process_time() - started
    for runner, (seconds, moves) in totals.items():
        print(f"{runner.__name__}: {1e6 * seconds / moves:.0f} µs a move, over {moves} moves")


if __name__ == "__main__":
    main()
