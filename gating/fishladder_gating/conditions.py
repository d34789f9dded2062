"""A match's limits and adjudication, as users write them."""

import re

from fishladder_engine.errors import InputError
from fishladder_engine.limits import Adjudication, Limits

_DECIMAL = r"(\d{1,5}(?:\.\d*)?|\.\d+)"
_TIME_CONTROL = re.compile(rf"(?:(\d{{1,3}}):)?{_DECIMAL}(?:\+{_DECIMAL})?")
_LARGEST_RULE_NUMBER = 20_000
_OFF = "off"


def parse_limits(nodes: int | None, movetime_ms: float | None, time_control: str | None) -> Limits:
    if [nodes, movetime_ms, time_control].count(None) != 2:
        raise InputError("give exactly one of --nodes, --movetime and --tc")
    if time_control is None:
        return Limits(nodes=nodes or 0, movetime=(movetime_ms or 0) / 1000)
    found = _TIME_CONTROL.fullmatch(time_control.strip())
    minutes, seconds, increment = map(float, found.groups("0")) if found else (0.0, 0.0, 0.0)
    if 60 * minutes + seconds < 0.001:
        raise InputError(
            f"{time_control!r} is not a time control: write SECONDS+INCREMENT with some time on "
            "the clock, such as 8+0.08 or 1:30+1"
        )
    return Limits(clock=60 * minutes + seconds, increment=increment)


def pairs_of(games: int) -> int:
    if games % 2:
        raise InputError(f"{games} games cannot be played in pairs: give an even number")
    return games // 2


def parse_adjudication(resign: str | None, draw: str | None) -> Adjudication:
    """Either rule may be `off`, or None for the engine's default."""
    rules: dict[str, int] = {}
    if resign is not None:
        rules |= _rule(resign, "--resign CENTIPAWNS,PLIES", ("win_score", "win_plies"))
    if draw is not None:
        names = "draw_score", "draw_plies", "draw_after_ply"
        rules |= _rule(draw, "--draw CENTIPAWNS,PLIES,AFTER_PLY", names)
    if rules.get("win_plies") and not rules["win_score"]:
        raise InputError("--resign needs a score above 0")
    return Adjudication(**rules)


def _rule(text: str, spelling: str, names: tuple[str, ...]) -> dict[str, int]:
    if text.lower() == _OFF:
        return {names[1]: 0}
    numbers = [int(part) if part.strip().isdecimal() else -1 for part in text[:100].split(",")]
    if len(numbers) != len(names) or not all(0 <= n <= _LARGEST_RULE_NUMBER for n in numbers):
        raise InputError(
            f"{text!r} is no adjudication rule: write {spelling} with whole numbers up to "
            f"{_LARGEST_RULE_NUMBER}, or {_OFF}"
        )
    return dict(zip(names, numbers, strict=True))
