"""The search's tuned numbers. They are data, so a PLAYER can override them with no recompile."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from fishladder_engine.errors import InputError
from fishladder_engine.player import Player

MAX_MARGIN = 30_000


@dataclass(frozen=True)
class Margins:
    """Scores are centipawns, and reductions 1/1024 of a ply. A `_depth` of 0 turns a rule off."""

    aspiration_window: int = 30
    reverse_futility_depth: int = 8
    reverse_futility: int = 85
    razoring_depth: int = 3
    razoring: int = 300
    null_move_reduction: int = 4096
    null_move_per_depth: int = 256
    null_move_lead: int = 220
    late_move_base: int = 3
    futility_depth: int = 7
    futility_base: int = 140
    futility: int = 110
    history_pruning: int = 2400
    see_quiet: int = 50
    see_noisy: int = 95
    singular_from_depth: int = 7
    singular: int = 24  # In sixteenths, for each ply of depth.
    double_extension: int = 24
    reduction_from_depth: int = 3
    reduction_base: int = 850
    reduction_growth: int = 430
    reduction_off_pv: int = 700
    reduction_cut_node: int = 1300
    reduction_not_improving: int = 600
    reduction_check: int = 900
    reduction_history: int = 130
    history_bonus: int = 280
    history_bonus_cap: int = 2200
    history_gain: int = 12
    check_bonus: int = 9000
    threat_bonus: int = 12_000
    quiescence_futility: int = 180
    correction_weight: int = 56


def with_margins(player: Player, options: Mapping[str, str]) -> Player:
    margins = dict(player.margins)
    known = [field.name for field in fields(Margins)]
    for name, text in options.items():
        key, digits = name.strip().lower(), text.strip()
        if key not in known:
            raise InputError(f"{name!r} is not a search margin: choose from {', '.join(known)}")
        if not (digits.isdecimal() and len(digits) < 9 and int(digits) <= MAX_MARGIN):
            raise InputError(f"{name} must be a whole number from 0 to {MAX_MARGIN}, not {text!r}")
        margins[key] = int(digits)
    return replace(player, margins=tuple(sorted(margins.items())))
