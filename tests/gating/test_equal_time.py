from fishladder_engine.arch import Arch
from fishladder_engine.player import MATERIAL, Player
from fishladder_gating.equal_time import equal_time_nodes


def budget(arch, nodes=1000):
    return equal_time_nodes(Player(arch, arch=Arch.parse(arch)), nodes)


def test_every_step_up_in_size_costs_nodes():
    archs = "piece-64", "piece-256", "king8-256", "halfkp-256-16", "halfkp-256-32-32"
    budgets = [equal_time_nodes(MATERIAL, 1000), *map(budget, archs)]
    assert budgets == sorted(set(budgets), reverse=True)
    assert budget("piece-64") == 1000


def test_a_budget_never_rounds_to_zero_which_means_no_limit():
    assert budget("halfkp-1024-32-32", nodes=1) == 1
