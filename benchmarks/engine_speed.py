"""Search and self-play speed, in turns with Stockfish so that both meet the same machine."""

import argparse
import itertools
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import chess

from fishladder_engine.games import play_game, random_opening, selfplay_games
from fishladder_engine.limits import Adjudication, Limits
from fishladder_engine.searcher import Searcher
from fishladder_process import report_of
from fishladder_services.players import resolve_own_player
from sample_nets import trained_net
from stockfish_speed import stockfish_meter

NODES, STOCKFISH_NODES = 1_000_000, 250_000
REFERENCE_S = 700_000


def middlegames(player, seed):
    """Positions 16 to 40 plies into the player's games."""
    searcher, limits = Searcher(player, 1), (Limits(nodes=3000),) * 2
    for number in itertools.count(1000 * seed):
        board = random_opening(number, 4, max_score=50)
        moves = play_game(searcher, searcher, board, limits, Adjudication()).chess_moves(board)
        if len(moves) > 70:
            for move in moves[: 12 + number * 7 % 25]:
                board.push(move)
            yield chess.Board(board.fen())


def timed(work):
    started = time.thread_time()
    return work(), time.thread_time() - started


def selfplay_command(player, positions, seed):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net").write_bytes(player.data)
        options = "--out", folder, "--nodes", 100, "--positions", positions, "--seed", seed
        return report_of("selfplay", Path(folder, "net"), *options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wide", help="A trained piece-256. Default: one trained for a moment.")
    parser.add_argument("--narrow", help="A trained piece-64, likewise.")
    parser.add_argument("--others", nargs="*", default=[], help="More PLAYERs to search with.")
    parser.add_argument("--positions", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    wide = resolve_own_player(options.wide) if options.wide else trained_net("piece-256")
    narrow = resolve_own_player(options.narrow) if options.narrow else trained_net("piece-64")
    searchers = [Searcher(p) for p in (wide, narrow, *map(resolve_own_player, options.others))]
    games = selfplay_games(wide, str(options.seed), 5000)

    spent = defaultdict(list)
    with stockfish_meter() as stockfish:
        for board in itertools.islice(middlegames(narrow, options.seed), options.positions):
            spent["Stockfish"].append(stockfish(board, STOCKFISH_NODES))
            for searcher in searchers:
                searcher.new_game()
                found, seconds = timed(lambda s=searcher, b=board: s.search(b, Limits(NODES)))
                name = searcher.player.arch or searcher.player.name
                spent[f"search, {name}"].append((found.nodes, seconds))
            spent[f"games at 5,000 soft nodes, {wide.arch}"].append(
                timed(lambda: next(games).nodes)
            )
    speeds = {
        name: sum(n for n, _ in runs) / sum(s for _, s in runs) for name, runs in spent.items()
    }
    for name, speed in speeds.items():
        print(f"{name}: {speed:,.0f} nodes a CPU-second, {speed / speeds['Stockfish']:.2f} S")

    played = selfplay_command(narrow, 20_000 * options.positions, options.seed)
    kept = played["positions"] / played["cpu_seconds"]
    print(
        f"selfplay at 100 soft nodes, {narrow.arch}: {kept:,.0f} kept positions a CPU-second "
        f"({kept * REFERENCE_S / speeds['Stockfish']:,.0f} where S is {REFERENCE_S:,}), "
        f"{played['nodes'] / played['rows']:.0f} nodes a move, "
        f"{played['bytes'] / played['positions']:.1f} bytes a kept position"
    )


if __name__ == "__main__":
    main()
