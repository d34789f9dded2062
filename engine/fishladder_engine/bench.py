"""Fixed searches. Their node count is the engine's signature, and changes when its play does."""

import functools
import time
from itertools import islice

from fishladder_engine.arch import Arch
from fishladder_engine.games import random_opening, selfplay_games
from fishladder_engine.limits import Limits
from fishladder_engine.netfile import net_player, random_net
from fishladder_engine.player import CLASSIC, MATERIAL, Player
from fishladder_engine.searcher import Searcher

BENCH_DEPTH, SIGNATURE_DEPTH = 13, 5
SIGNATURE_GAMES, SIGNATURE_NODES = 16, 30
RANDOM_PLIES = range(0, 120, 10)


def bench(player: Player, depth: int = BENCH_DEPTH) -> tuple[int, float]:
    """Nodes, and the seconds of this thread's CPU time that they took."""
    searcher, nodes, seconds = Searcher(player), 0, 0.0
    for plies in RANDOM_PLIES:
        board = random_opening(plies, plies)
        searcher.new_game()
        started = time.thread_time()
        nodes += searcher.search(board, Limits(depth=depth)).nodes
        seconds += time.thread_time() - started
    return nodes, seconds


def bench_line(player: Player) -> str:
    nodes, seconds = bench(player)
    return f"{nodes} nodes {round(nodes / seconds)} nps"


@functools.cache
def signature() -> int:
    """A short bench that takes in the search, every kind of evaluation and self-play's rules."""
    net = net_player(random_net(Arch("king4", 32), 0), "signature")
    searched = sum(bench(player, SIGNATURE_DEPTH)[0] for player in (MATERIAL, CLASSIC, net))
    games = selfplay_games(MATERIAL, "signature", SIGNATURE_NODES)
    return searched + sum(game.nodes for game in islice(games, SIGNATURE_GAMES))
