"""Where a node's time goes in the real search, by Linux's `perf`: chiefly, to the evaluation."""

import argparse
import itertools
import pickle
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from os import getpid
from pathlib import Path

import numpy as np

from engine_speed import middlegames
from fishladder_engine.compiled.deepening import deepen
from fishladder_engine.limits import Limits
from fishladder_engine.searcher import Searcher
from fishladder_services.players import resolve_own_player

EVALUATION = {
    "evaluate",
    "refresh",
    "net_output",
    "_tail_output",
    "baseline_score",
    "classic_score",
}


def compiled_functions(folder):
    """(start, end, name) in memory, from the symbols of the search's object code."""
    library = deepen.overloads[deepen.signatures[0]].library
    (cached,) = Path(deepen.stats.cache_path).glob("*.deepen-*.nbc")
    Path(folder, "search.o").write_bytes(pickle.loads(cached.read_bytes())[0][2][0])
    symbols = subprocess.check_output(["nm", "-S", Path(folder, "search.o")], text=True)
    for size, symbol, name in re.findall(
        r"(\w+) [TW] (_ZN17fishladder_engine8compiled\d+\D+\d+([a-z_]+)\w*)", symbols
    ):
        start = library.get_pointer_to_function(symbol)
        yield start, start + int(size, 16), name


def profile(player, boards, nodes):
    """Nanoseconds a node, and each function's share of them."""
    searcher = Searcher(player)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "perf.data")
        command = f"perf record -q -e cpu-clock -F 5000 -p {getpid()} -o {data}".split()
        with subprocess.Popen(command) as perf:
            time.sleep(0.3)
            started = time.thread_time()
            searched = sum(searcher.search(board, Limits(nodes)).nodes for board in boards)
            seconds = time.thread_time() - started
            perf.send_signal(signal.SIGINT)
        listed = subprocess.check_output(["perf", "script", "-i", data, "-F", "ip"], text=True)
        addresses, samples = (
            np.array([int(word, 16) for word in listed.split()], np.uint64),
            Counter(),
        )
        for start, end, name in compiled_functions(folder):
            samples[name] += np.count_nonzero((start <= addresses) & (addresses < end))
    return 1e9 * seconds / searched, {
        name: n / samples.total() for name, n in samples.most_common()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs="+", type=resolve_own_player)
    parser.add_argument("--nodes", type=int, default=500_000)
    options = parser.parse_args()
    boards = list(itertools.islice(middlegames(options.players[0], seed=2), 12))
    for player in options.players:
        node, shares = profile(player, boards, options.nodes)
        evaluation = node * sum(shares.get(name, 0) for name in EVALUATION)
        name = player.arch or player.name
        largest = ", ".join(f"{name} {share:.0%}" for name, share in [*shares.items()][:6])
        print(f"{name}: {node:.0f} ns a node, {evaluation:.0f} evaluating ({largest})")


if __name__ == "__main__":
    main()
