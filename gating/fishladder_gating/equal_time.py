"""Node budgets that cost every evaluation the same time, without reading a clock."""

from fishladder_engine.arch import Arch
from fishladder_engine.player import Player

REFERENCE_ARCH = Arch("piece", 64)

# Nanoseconds a node, from benchmarks/equal_time.py. Only their ratios matter.
HANDMADE_COSTS = {"material": 146.0, "classic": 201.0}
NET_COSTS = {
    "search": 148.0,
    "width": 0.0728,
    "king_buckets": 16.4,
    "king_bucket_width": 0.0188,
    "tail": 5.81,
    "tail_inputs": 0.291,
    "tail_weights": 0.000987,
}


def cost_terms(arch: Arch) -> dict[str, float]:
    """How much of each of `NET_COSTS` a node of `arch` incurs."""
    has_king_buckets = arch.king_buckets > 1
    return {
        "search": 1,
        "width": arch.width,
        "king_buckets": has_king_buckets,
        "king_bucket_width": has_king_buckets * arch.width,
        "tail": bool(arch.tail),
        "tail_inputs": bool(arch.tail) * arch.width,
        "tail_weights": sum(outputs * inputs for outputs, inputs in arch.layers[:-1]),
    }


def equal_time_nodes(player: Player, nodes: int) -> int:
    """What `player` searches in the time that a piece-64 net takes for `nodes`.

    Use it as a hard limit, `Limits(nodes=...)`, for each side of a gate or rating match.
    """
    cost = _net_cost(player.arch) if player.arch else HANDMADE_COSTS[player.evaluation]
    return max(1, round(nodes * _net_cost(REFERENCE_ARCH) / cost))


def _net_cost(arch: Arch) -> float:
    return sum(NET_COSTS[name] * amount for name, amount in cost_terms(arch).items())
