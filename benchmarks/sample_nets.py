"""Briefly trained nets for the benchmarks of matches. Random weights would distort the search."""

import functools

from fishladder_engine.arch import Arch
from fishladder_engine.netfile import net_player
from fishladder_engine.player import MATERIAL, Player
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.training import train
from fishladder_workers.selfplay import SelfplayUnit, play_unit

POSITIONS, EPOCHS = 500_000, 4


@functools.cache
def _shards() -> list[bytes]:
    units = (SelfplayUnit(number, 0, POSITIONS // 10, 100) for number in range(10))
    return [play_unit(MATERIAL, unit).shard for unit in units]


def trained_net(arch: str) -> Player:
    settings = TrainSettings(arch=Arch.parse(arch), epochs=EPOCHS)
    return net_player(train(_shards(), settings).net, arch)
