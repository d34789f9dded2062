"""How often real games promote a candidate that is no stronger than its parent.

Each gate is between two fresh copies of one net, whose input weights each got their own noise of
at most one unit. So they play different moves, and neither is better by design.
"""

import argparse
from collections import Counter

import numpy as np
from scipy.stats import binomtest

from fishladder_engine.limits import Limits
from fishladder_engine.netfile import Net, net_player
from fishladder_engine.player import Player
from fishladder_gating.gate import Verdict, open_gate, verdict_of
from fishladder_gating.match import play_match
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_gating.sprt import Bounds
from fishladder_workers.pairs import PairPlayer
from fishladder_workers.records import Contest
from sample_nets import trained_net

MAX_PAIRS = 10_000
NOISY_SHARE = 0.1


def noisy_copy(player: Player, rng: np.random.Generator) -> Player:
    net = Net.from_bytes(player.data)
    weights = net.tensors["input.weight"]
    noise = rng.choice([-1, 1], weights.shape) * (rng.random(weights.shape) < NOISY_SHARE)
    tensors = net.tensors | {"input.weight": (weights + noise).astype(weights.dtype)}
    return net_player(Net(net.arch, tensors).to_bytes(), "copy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, default=1000)
    parser.add_argument("--bounds", type=Bounds.parse, default="0,120")
    parser.add_argument("--nodes", type=int, default=100)
    options = parser.parse_args()
    original, rng = trained_net("piece-32"), np.random.default_rng(0)
    limits = Limits(nodes=options.nodes)
    verdicts, pairs, different = Counter[Verdict](), 0, 0
    for number in range(options.gates):
        contest = Contest(noisy_copy(original, rng), noisy_copy(original, rng), (limits, limits))
        openings = opening_stream(0, Purpose.GATE, str(number))
        steps = list(
            play_match(open_gate(options.bounds, MAX_PAIRS), openings, PairPlayer(contest))
        )
        verdicts[verdict_of(steps[-1][1])] += 1
        pairs += len(steps)
        different += sum(p.games[0].packed_moves != p.games[1].packed_moves for p, _ in steps)
    promoted = binomtest(verdicts[Verdict.PROMOTED], options.gates)
    low, high = promoted.proportion_ci()
    print(f"promoted {promoted.k} of {options.gates} (95% interval: {low:.1%} to {high:.1%})")
    print(f"{pairs / options.gates:.0f} pairs a gate; the games differ in {different / pairs:.0%}")


if __name__ == "__main__":
    main()
