"""Driving an outside engine over UCI.

python-chess's client costs several times as much a move, waits for ever on an engine that hangs
under a node limit, and keeps no error output.
"""

import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import chess

from fishladder_engine.errors import InputError
from fishladder_engine.limits import MATE, Limits
from fishladder_engine.player import OutsideEngine
from fishladder_workers.engine_process import EngineProcess
from fishladder_workers.records import NO_SCORE, Fault, FaultKind

# Some engines default to a book, pondering or every core, and none of those makes a fair test.
_FAIR_OPTIONS = {"ownbook": "false", "ponder": "false", "threads": "1"}
_START_PATIENCE = 6  # Times the usual: a first start may load a large net, or compile.
_SLOWEST_NODES_A_SECOND = 10_000
_MAX_CENTIPAWNS = 30_000
_OPTION = re.compile(r"option\s+name\s+(.+?)\s+type\s+(\w+)(.*)")
_SPIN_RANGE = re.compile(r"\bmin\s+(-?\d+)\s+max\s+(-?\d+)")
_SCORE = re.compile(r"\sscore\s+(cp|mate)\s+([-+]?\d{1,10})")


class Forfeit(Exception):
    def __init__(self, fault: Fault) -> None:
        super().__init__(str(fault))
        self.fault = fault


class UciClient:
    """One seat's engine. After a `Forfeit` its process is gone, and `new_game` starts another."""

    def __init__(self, engine: OutsideEngine, patience: float) -> None:
        self._engine = engine
        self._patience = patience
        self._process: EngineProcess | None = None
        self._chess960 = False
        self._position = ""
        self._plies_sent = 0

    def start(self, chess960: bool) -> None:
        """The first start, where a failure is the user's wrong input and not a lost game."""
        try:
            self._start(chess960)
        except Forfeit as forfeit:
            raise InputError(f"{self._engine.name} does not start: {forfeit}") from None

    def new_game(self, opening: chess.Board) -> None:
        if self._process is None or opening.chess960 != self._chess960:
            self._start(opening.chess960)
        self._ask("ucinewgame\nisready", "readyok", self._patience)
        fen = opening.root().fen(shredder=opening.chess960)
        self._position = "position " + ("startpos" if fen == chess.STARTING_FEN else f"fen {fen}")
        self._plies_sent = 0

    def choose(self, board: chess.Board, own: Limits, other: Limits) -> tuple[chess.Move, int]:
        """Its move and its score in centipawns, on the opening's board as the game stands."""
        for move in board.move_stack[self._plies_sent :]:
            self._position += f" {move.uci()}" if self._plies_sent else f" moves {move.uci()}"
            self._plies_sent += 1
        go = _go_command(own, other, board.turn)
        nodes = own.nodes or own.soft_nodes
        allowed = own.clock + own.movetime + nodes / _SLOWEST_NODES_A_SECOND + self._patience
        *lines, answer = self._ask(f"{self._position}\n{go}", "bestmove", allowed)
        with suppress(ValueError, IndexError):
            if move := board.parse_uci(answer.split()[1].lower()):
                return move, _last_score(lines)
        detail = f"it answered {answer[:40].strip()!r} in the position {board.fen()}"
        raise self.forfeit(FaultKind.ILLEGAL_MOVE, detail)

    def forfeit(self, kind: FaultKind, detail: str) -> Forfeit:
        """End the engine, which can no longer be trusted to be in step with us."""
        process = self._process
        assert process
        status = self.close()
        if kind is FaultKind.CRASH:
            detail += f" with status {status}" if status >= 0 else f" ({signal.strsignal(-status)})"
        return Forfeit(Fault(kind, detail, process.error_output))

    def close(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        with suppress(EOFError, TimeoutError):
            process.send("quit", deadline=0)
        return process.close()

    def _start(self, chess960: bool) -> None:
        self.close()
        try:
            self._process = EngineProcess(self._engine.command)
        except OSError as error:
            raise Forfeit(Fault(FaultKind.CRASH, f"it cannot be run: {error.strerror}")) from None
        seconds = _START_PATIENCE * self._patience
        greeting = self._ask("uci", "uciok", seconds)
        offered = {found[1].lower(): found for found in map(_OPTION.match, greeting) if found}
        if chess960 and "uci_chess960" not in offered:
            raise InputError(f"{self._engine.name} cannot play Chess960: it has no UCI_Chess960")
        wanted = {name: value for name, value in _FAIR_OPTIONS.items() if name in offered}
        wanted |= {name.lower(): value for name, value in self._engine.options}
        wanted |= {"uci_chess960": "true"} if chess960 else {}
        commands = [self._setoption(name, value, offered) for name, value in wanted.items()]
        self._ask("\n".join([*commands, "isready"]), "readyok", seconds)
        self._chess960 = chess960

    def _setoption(self, name: str, value: str, offered: dict[str, re.Match[str]]) -> str:
        """Engines ignore a setting that they don't understand, which would spoil a test unseen."""
        if name not in offered:
            known = ", ".join(option[1] for option in offered.values()) or "none"
            raise InputError(f"{self._engine.name} has no option {name!r}; it has {known}")
        name, kind, details = offered[name].groups()
        value = value.lower() if kind == "check" else value
        if expected := _expected_instead(value, kind, details):
            raise InputError(f"{self._engine.name}: {name} must be {expected}, not {value!r}")
        return f"setoption name {name}" + ("" if kind == "button" else f" value {value}")

    def _ask(self, commands: str, answer: str, seconds: float) -> list[str]:
        """Every line up to the one that starts with `answer`."""
        process = self._process
        assert process
        deadline = time.monotonic() + seconds
        lines: list[str] = []
        with self._faults(commands.rpartition("\n")[2], seconds):
            process.send(commands, deadline)
            while not (line := process.read_line(deadline).strip()).startswith(answer):
                lines.append(line)
                del lines[:-1000]  # An engine may print without end.
        return [*lines, line]

    @contextmanager
    def _faults(self, command: str, seconds: float) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise self.forfeit(FaultKind.CRASH, f"after {command!r} it exited") from None
        except TimeoutError:
            detail = f"it did not answer {command!r} within {seconds:.1f} s"
            if command.startswith("go nodes"):
                detail += " (some engines ignore node limits: play them on time)"
            raise self.forfeit(FaultKind.HANG, detail) from None


def _expected_instead(value: str, kind: str, details: str) -> str | None:
    if not value.isprintable():
        return "one line of text"
    if kind == "check" and value not in ("true", "false"):
        return "true or false"
    if kind == "spin" and (span := _SPIN_RANGE.search(details)):
        low, high = map(int, span.groups())
        if not (re.fullmatch(r"-?[0-9]{1,19}", value) and low <= int(value) <= high):
            return f"a whole number from {low} to {high}"
    choices = [choice.strip() for choice in details.split(" var ")[1:]]
    if kind == "combo" and value.lower() not in map(str.lower, choices):
        return "one of " + ", ".join(choices)
    return None


def _go_command(own: Limits, other: Limits, turn: chess.Color) -> str:
    terms = {"nodes": own.nodes or own.soft_nodes, "depth": own.depth}
    terms["movetime"] = _milliseconds(own.movetime)
    if own.clock:
        white, black = (own, other) if turn == chess.WHITE else (other, own)
        terms |= {"wtime": _milliseconds(white.clock), "btime": _milliseconds(black.clock)}
        terms |= {"winc": _milliseconds(white.increment), "binc": _milliseconds(black.increment)}
    return "go " + " ".join(f"{name} {value}" for name, value in terms.items() if value)


def _milliseconds(seconds: float) -> int:
    return max(1, round(seconds * 1000)) if seconds else 0


def _last_score(lines: list[str]) -> int:
    for line in reversed(lines):
        is_side_line = " multipv " in line and " multipv 1 " not in line
        if not is_side_line and (found := _SCORE.search(line.partition(" string ")[0])):
            value = int(found[2])
            if found[1] == "cp":
                return max(-_MAX_CENTIPAWNS, min(value, _MAX_CENTIPAWNS))
            moves = min(abs(value), 100)
            return MATE - (2 * moves - 1) if value > 0 else 2 * moves - MATE
    return NO_SCORE
