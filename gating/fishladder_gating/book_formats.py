"""The entries of EPD, FEN and PGN text, each with its line number.

Boards come back with `chess960` set, which reads any castling field; the book settles the flag.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import chess
import chess.pgn

from fishladder_engine.errors import InputError
from fishladder_engine.fen import parse_fen

_COUNTERS = re.compile(r"\s*(\d+)(?:\s+(\d+))?(?![^\s;])")
_COUNTER_OPERATION = re.compile(r"\b(hmvc|fmvn)\s+(\d+)")
# python-chess's PGN reader skips what it cannot read: it takes the German Sf3 for f3.
_PGN_TOKEN = re.compile(
    r"""(?P<tag>\[\s*(?P<name>\w+)\s*"(?P<value>.*?)"\s*\])
    | (?P<ignored>\{[^}]*\} | ;.* | ^%.* | \$\d+ | [!?]+ | e\.p\. | \ufeff)
    | (?P<result>1-0 | 0-1 | 1/2-1/2 | ½-½ | \*)
    | (?P<first_move>^1\.(?!\s*\.))
    | (?P<number>\d*\.+ | \d+(?=\s))
    | (?P<open>\() | (?P<close>\))
    | (?P<move>[^\s(){;$!?*]+ | \S)
    | (?P<newline>\n)""",
    re.VERBOSE | re.MULTILINE,
)


@dataclass(frozen=True)
class Entry:
    line: int
    board: chess.Board
    says_chess960: bool = False


@dataclass
class _PgnGame:
    line: int
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[tuple[int, str]] = field(default_factory=list)  # Line and SAN.


@contextmanager
def at_line(line: int) -> Iterator[None]:
    try:
        yield
    except (InputError, ValueError) as error:
        raise InputError(f"line {line}: {str(error)[:200]}") from None


def epd_entries(lines: Iterable[str]) -> Iterator[Entry]:
    """Four FEN fields a line, then move counters, EPD operations, both or neither."""
    for number, line in enumerate(lines, 1):
        line = line.strip().lstrip("\ufeff")
        if not line or line.startswith(("#", ";", "//")):
            continue
        fields = line.partition(";")[0].split(maxsplit=4)
        operations = dict(_COUNTER_OPERATION.findall(line))
        clock, move = operations.get("hmvc", "0"), operations.get("fmvn", "1")
        if len(fields) > 4 and (counters := _COUNTERS.match(fields[4])):
            clock, move = counters[1], counters[2] or move
        with at_line(number):
            if len(fields) < 4 or fields[0].count("/") != 7:
                raise InputError(f"{line[:80]!r} is not a position in EPD or FEN")
            board = parse_fen(" ".join([*fields[:4], clock, move]), chess960=True)
        yield Entry(number, board)


def pgn_entries(text: str, plies: int | None) -> Iterator[Entry]:
    """The main line of each game, up to `plies` moves."""
    for game in _pgn_games(text):
        tags = chess.pgn.Headers({}, Variant=game.tags.get("variant") or "Standard")
        with at_line(game.line):
            if tags.variant() is not chess.Board:
                raise InputError(f"the variant {tags['Variant']!r} is not chess")
            board = parse_fen(game.tags.get("fen") or chess.STARTING_FEN, chess960=True)
        board.chess960 = tags.is_chess960() or board.has_chess960_castling_rights()
        for line, san in game.moves[:plies]:
            with at_line(line):
                if not board.push_san(san):
                    raise InputError("an opening cannot hold a null move")
        yield Entry(game.line, board, tags.is_chess960())


def _pgn_games(text: str) -> Iterator[_PgnGame]:
    """A game ends at its result, or else where the next one's tags or first move start."""
    game: _PgnGame | None = None
    line, variations = 1, list[int]()
    for token in _PGN_TOKEN.finditer(text):
        kind, name = token.lastgroup, (token["name"] or "").lower()
        if kind in ("newline", "ignored", "number"):
            line += token[0].count("\n")
        elif kind == "open":
            variations.append(line)
        elif variations:
            if kind == "close":
                variations.pop()
        else:
            starts_anew = kind in ("tag", "first_move")
            if game and starts_anew and (game.moves or name in game.tags):
                yield game
                game = None
            game = game or _PgnGame(line)
            if kind == "tag":
                game.tags[name] = token["value"]
            elif kind == "result":
                yield game
                game = None
            elif kind != "first_move":
                game.moves.append((line, token[0]))
    if variations:
        raise InputError(f"line {variations[0]}: a variation is opened and never closed")
    if game:
        yield game
