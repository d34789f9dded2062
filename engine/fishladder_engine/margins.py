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

    aspiration_window: int = 19
    reverse_futility_depth: int = 8
    reverse_futility_base: int = 20
    reverse_futility: int = 93
    reverse_futility_doubt: int = 9  # In sixteenths of the evaluation's correction.
    razoring_depth: int = 3
    razoring: int = 457
    null_move_reduction: int = 4917
    null_move_per_depth: int = 256
    null_move_lead: int = 304
    probcut_from_depth: int = 5
    probcut: int = 175
    root_pruning_depth: int = 0
    late_move_base: int = 6
    late_move_growth: int = 20  # In sixteenths of the depth's square.
    preview_from_depth: int = 5
    preview_order: int = 83
    preview_futility_base: int = 20
    preview_futility: int = 41
    futility_depth: int = 7
    futility_base: int = 106
    futility: int = 65
    capture_futility_depth: int = 5
    capture_futility: int = 235
    history_pruning: int = 2586
    see_quiet: int = 45
    see_noisy: int = 97
    see_order: int = 12  # A capture may lose this many 1/1024 of its rank, and still go early.
    singular_from_depth: int = 5
    singular: int = 31  # In sixteenths, for each ply of depth.
    double_extension: int = 24
    reduction_from_depth: int = 3
    reduction_base: int = 1089
    reduction_growth: int = 256
    reduction_off_pv: int = 840
    reduction_cut_node: int = 1258
    reduction_not_improving: int = 762
    reduction_check: int = 1481
    reduction_history: int = 190
    reduction_noisy_history: int = 78
    reduction_preview: int = 5
    reduction_was_pv: int = 1042
    reduction_cutoffs: int = 958
    reduction_table_noisy: int = 375
    reduction_doubt: int = 8
    hindsight: int = 132
    deeper: int = 47
    history_bonus: int = 432
    history_bonus_cap: int = 2166
    history_refuted: int = 165
    history_gain: int = 3
    check_bonus: int = 11_788
    threat_bonus: int = 14_727
    quiescence_futility: int = 502
    quiescence_moves: int = 3
    soft_cutoff: int = 6  # In sixteenths of what standing pat has over beta.
    correction_weight: int = 93


# A search of a few hundred nodes has no history to order its moves by. It previews them instead,
# prunes few for being late, and treats the root like any other node.
SHALLOW_MARGINS = {
    "aspiration_window": 56,
    "reverse_futility_base": 50,
    "reverse_futility": 67,
    "razoring": 99,
    "null_move_reduction": 6098,
    "root_pruning_depth": 8,
    "late_move_base": 10,
    "late_move_growth": 60,
    "preview_from_depth": 2,
    "preview_order": 121,
    "preview_futility_base": 7,
    "preview_futility": 93,
    "futility_base": 2,
    "futility": 53,
    "capture_futility": 175,
    "see_quiet": 77,
    "see_noisy": 246,
    "reduction_base": 375,
    "reduction_growth": 155,
    "reduction_off_pv": 383,
    "reduction_cut_node": 1973,
    "reduction_not_improving": 706,
    "reduction_check": 1930,
    "reduction_preview": 18,
    "reduction_was_pv": 0,
    "reduction_cutoffs": 0,
    "history_bonus": 237,
    "history_gain": 4,
    "check_bonus": 30_000,
    "threat_bonus": 30_000,
    "quiescence_futility": 290,
    "quiescence_moves": 7,
    "soft_cutoff": 1,
    "correction_weight": 0,
}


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
    smooth = (name for name in values if "_per_" in name or not name.endswith(_WHOLE_STEPS))
    return {name: values[name] for name in map(_known, names or [*smooth])}


def _known(name: str) -> str:
    known, key = [field.name for field in fields(Margins)], name.strip().lower()
    if key not in known:
        raise InputError(f"{name!r} is not a search margin: choose from {', '.join(known)}")
    return key
