"""A status, local or remote, for people."""

from collections.abc import Mapping
from typing import Any

_GENERATIONS_SHOWN = 15


def status_text(status: Mapping[str, Any]) -> str:
    doing = [status["reason"] or status["task"]]
    if status["progress"] is not None:
        doing.append(f"{status['progress']:.0%}")
    if status["seconds_left"] is not None:
        doing.append(f"about {duration(status['seconds_left'])} left")
    disk = f"{size(status['shard_bytes'])} of shards, {size(status['free_bytes'])} free"
    if status["hours_until_disk_full"] is not None:
        disk += f", full in about {duration(status['hours_until_disk_full'] * 3600)}"
    champion = status["champion_generation"]
    facts = [
        ("State", ", ".join(filter(None, [status["state"], *doing]))),
        ("Champion", f"generation {champion['number']}, {champion['arch']}  {_rating(champion)}"),
        ("Work", f"{status['positions']:,} positions, {duration(status['cpu_seconds'])} of CPU"),
        ("Disk", disk),
        *(("Anchor", f"{anchor['name']}  {_rating(anchor)}") for anchor in status["anchors"]),
        *(("Queued", order) for order in status["queued"]),
        *(("Warning", warning) for warning in status["warnings"]),
    ]
    lines = [f"{label:<9} {text}".rstrip() for label, text in facts]
    if shown := status["generations"][-_GENERATIONS_SHOWN:]:
        lines += ["", *_table([_HEADINGS, *map(_row, shown)])]
    return "\n".join(lines)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


_HEADINGS = ["Gen", "Parent", "Arch", "Verdict", "LLR", "Pairs", "Rating"]


def _row(generation: Mapping[str, Any]) -> list[str]:
    llr = "" if generation["llr"] is None else f"{generation['llr']:+.2f}"
    named = [str(generation[key]) for key in ("number", "parent", "arch", "verdict")]
    return [*named, llr, str(sum(generation["ptnml"])), _rating(generation)]


def _rating(player: Mapping[str, Any]) -> str:
    if not player["rating_error"]:
        return ""
    return f"{player['rating']:+.0f} ± {player['rating_error']:.0f} Elo"


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
