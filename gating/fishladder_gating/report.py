"""A match's figures, as the block that fishtest users know and as JSON values."""

from dataclasses import asdict
from typing import Any

from fishladder_gating.match import Match
from fishladder_gating.pentanomial import estimate
from fishladder_gating.sprt import LOWER_LLR, UPPER_LLR

_RESULTS = {"H1": "H1 accepted", "H0": "H0 accepted", None: "No verdict"}


def match_values(match: Match) -> dict[str, Any]:
    bounds = match.bounds
    return {
        "ptnml": list(match.ptnml),
        **asdict(estimate(match.ptnml)),
        "llr": match.llr,
        "bounds": [bounds.low, bounds.high] if bounds else None,
        "result": match.result,
    }


def progress_line(match: Match) -> str:
    found = estimate(match.ptnml)
    llr = f", {_llr(match)}" if match.bounds else ""
    return f"{2 * match.pairs} games, Elo {found.elo:+.1f} ± {found.elo_error:.1f}{llr}"


def result_block(match: Match, wins_losses_draws: tuple[int, int, int] | None = None) -> str:
    found = estimate(match.ptnml)
    games = " W: {} L: {} D: {}".format(*wins_losses_draws) if wins_losses_draws else ""
    lines = [
        f"Total: {2 * match.pairs}{games}",
        f"Ptnml(0-2): {', '.join(map(str, match.ptnml))}",
        f"Elo: {found.elo:z.2f} ± {found.elo_error:.1f} (95%) LOS: {found.los:.1%}",
        f"nElo: {found.nelo:z.2f} ± {found.nelo_error:.1f} (95%)",
    ]
    if match.bounds:
        hypotheses = f"<{match.bounds.low:.2f},{match.bounds.high:.2f}>"
        lines = [f"{_llr(match)} {hypotheses}", *lines, _RESULTS[match.result]]
    return "\n".join(lines)


def _llr(match: Match) -> str:
    return f"LLR: {match.llr:z.2f} ({LOWER_LLR:.2f},{UPPER_LLR:.2f})"
