"""Node budgets that cost every evaluation the same time, without reading a clock."""

from fishladder_engine.arch import Arch
from fishladder_engine.player import Player

REFERENCE_ARCH = Arch("piece", 64)

# Nanoseconds a node, to be fitted by benchmarks/equal_time.py. Only their ratios matter.
_HANDMADE_NODE = {"material": 200.0, "classic": 240.0}
_NET_NODE = 230.0
_PER_WIDTH = 0.11
_PER_WIDTH_WITH_KING_BUCKETS = 0.2
_PER_TAIL_WEIGHT = 0.01


def node_cost(player: Player) -> float:
    """Nanoseconds that `player` spends on a node, on the machine of the calibration."""
    return _net_node_cost(player.arch) if player.arch else _HANDMADE_NODE[player.evaluation]


def equal_time_nodes(player: Player, nodes: int) -> int:
    """What `player` searches in the time that a piece-64 net takes for `nodes`.

    Use it as a hard limit, `Limits(nodes=...)`, for each side of a gate or rating match.
    """
    return max(1, round(nodes * _net_node_cost(REFERENCE_ARCH) / node_cost(player)))


def _net_node_cost(arch: Arch) -> float:
    per_width = _PER_WIDTH if arch.king_buckets == 1 else _PER_WIDTH_WITH_KING_BUCKETS
    tail_weights = sum(outputs * inputs for outputs, inputs in arch.layers[:-1])
    return _NET_NODE + per_width * arch.width + _PER_TAIL_WEIGHT * tail_weights
