"""The search's tuned numbers. They are data, so a PLAYER can override them with no recompile."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace

from fishladder_engine.errors import InputError
from fishladder_engine.player import Player

MAX_MARGIN = 30_000
_WHOLE_STEPS = ("_depth", "_moves", "late_move_base")


@dataclass(frozen=True)
class Margins:
    """Scores are centipawns, and reductions 1/1024 of a ply. A `_depth` of 0 turns a rule off."""

    aspiration_window: int = 30
    reverse_futility_depth: int = 8
    reverse_futility: int = 78
    reverse_futility_doubt: int = 8  # In sixteenths of the evaluation's correction.
    razoring_depth: int = 3
    razoring: int = 346
    null_move_reduction: int = 4096
    null_move_per_depth: int = 256
    null_move_lead: int = 220
    probcut_from_depth: int = 5
    probcut: int = 220
    late_move_base: int = 3
    futility_depth: int = 7
    futility_base: int = 111
    futility: int = 91
    capture_futility_depth: int = 5
    capture_futility: int = 229
    history_pruning: int = 3806
    see_quiet: int = 39
    see_noisy: int = 92
    singular_from_depth: int = 7
    singular: int = 24  # In sixteenths, for each ply of depth.
    double_extension: int = 24
    reduction_from_depth: int = 3
    reduction_base: int = 985
    reduction_growth: int = 430
    reduction_off_pv: int = 700
    reduction_cut_node: int = 1300
    reduction_not_improving: int = 600
    reduction_check: int = 900
    reduction_history: int = 130
    history_bonus: int = 362
    history_bonus_cap: int = 2153
    history_refuted: int = 167
    history_gain: int = 7
    check_bonus: int = 10_259
    threat_bonus: int = 14_647
    quiescence_futility: int = 281
    quiescence_moves: int = 2
    soft_cutoff: int = 8  # In sixteenths of what standing pat has over beta.
    correction_weight: int = 80


def with_margins(player: Player, options: Mapping[str, str] | Mapping[str, int]) -> Player:
    margins = dict(player.margins)
    for name, text in options.items():
        key, digits = _known(name), str(text).strip()
        if not (digits.isdecimal() and len(digits) < 9 and int(digits) <= MAX_MARGIN):
            raise InputError(f"{name} must be a whole number from 0 to {MAX_MARGIN}, not {text!r}")
        margins[key] = int(digits)
    return replace(player, margins=tuple(sorted(margins.items())))


def tunable_margins(player: Player, names: Sequence[str]) -> dict[str, int]:
    """The player's values of these margins, or else of all that are not small whole steps."""
    values = asdict(Margins(**dict(player.margins)))
    smooth = (name for name in values if not name.endswith(_WHOLE_STEPS))
    return {name: values[name] for name in map(_known, names or [*smooth])}


def _known(name: str) -> str:
    known, key = [field.name for field in fields(Margins)], name.strip().lower()
    if key not in known:
        raise InputError(f"{name!r} is not a search margin: choose from {', '.join(known)}")
    return key
