"""Stand-ins for the workers' functions, which do their work once and then answer at once."""

import functools

from fishladder_engine.player import MATERIAL
from fishladder_workers.pairs import play_pairs
from fishladder_workers.selfplay import SelfplayUnit, play_unit

_pairs = []


@functools.cache
def _unit_of(positions):
    return play_unit(MATERIAL, SelfplayUnit(0, 0, positions, nodes=10))


def recorded_unit(player, unit):
    return _unit_of(unit.positions)


def recorded_pairs(contest, openings):
    _pairs.extend(play_pairs(contest, openings[len(_pairs) :]))
    return _pairs[: len(openings)]
