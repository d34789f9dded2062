"""The UCI protocol. Commands are read on one thread while another searches."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import chess

from fishladder_engine.analysis import Team
from fishladder_engine.bench import bench_line
from fishladder_engine.chances import draw_margin, permille_chances
from fishladder_engine.errors import FishladderError, InputError
from fishladder_engine.limits import Limits
from fishladder_engine.player import Player
from fishladder_engine.searcher import MAX_PERFT_DEPTH, SearchResult
from fishladder_engine.uci_parsing import (
    OPTIONS,
    Go,
    parse_go,
    parse_option,
    parse_position,
    with_moves,
)

MAX_LINE = 100_000  # Room for the longest game that the rules allow.


class Session:
    def __init__(
        self,
        name: str,
        player: Player,
        find_player: Callable[[str], Player],
        write: Callable[[str], None],
    ) -> None:
        self._name, self._default_player, self._find_player = name, player, find_player
        self._write, self._writing = write, threading.Lock()
        self._options: dict[str, Any] = {option.name: option.default for option in OPTIONS}
        self._team = Team(player, self._options["Hash"], self._options["Threads"])
        self._board, self._position_words = chess.Board(), ["startpos"]
        self._thread: threading.Thread | None = None
        self._may_answer = threading.Event()
        self._pondered: Go | None = None
        self._commands: dict[str, Callable[[str], object]] = {
            "uci": self._introduce,
            "isready": lambda _: self._say("readyok"),
            "setoption": self._set_option,
            "ucinewgame": self._new_game,
            "position": self._set_position,
            "go": self._go,
            "stop": self._stop,
            "ponderhit": self._ponderhit,
            "bench": self._bench,
            "debug": lambda _: None,
        }

    def serve(self, lines: Iterable[str]) -> None:
        """Until `quit`, or until the input ends and a search with a limit has reached it."""
        try:
            for line in lines:
                command, *arguments = line.split(maxsplit=1) or ["debug"]
                if command == "quit":
                    if self._thread and self._thread.name == "perft":
                        self._finish()  # Scripts send `quit` straight after it, and want the count.
                    return
                try:
                    if len(line) > MAX_LINE:
                        raise InputError(f"a command has at most {MAX_LINE} characters")
                    if command not in self._commands:
                        raise InputError(f"unknown command {command[:40]!r}")
                    self._commands[command]("".join(arguments).strip())
                except (FishladderError, OSError, MemoryError) as error:
                    self._say(f"info string {' '.join(str(error).split())}")
            self._finish()
        finally:
            self._stop()
            self._finish()

    def _say(self, *lines: str) -> None:
        with self._writing:
            self._write("\n".join(lines))

    def _introduce(self, _: str) -> None:
        self._say(
            f"id name {self._name}", "id author the fishladder project", *map(str, OPTIONS), "uciok"
        )

    def _set_option(self, arguments: str) -> None:
        name, value = parse_option(arguments)
        options: dict[str, Any] = {**self._options, name: value}
        if name in ("Hash", "Threads", "EvalFile"):
            self._finish()
            player = self._team.leader.player
            if name == "EvalFile":
                player = self._find_player(str(value)) if value else self._default_player
            self._team = Team(player, options["Hash"], options["Threads"])
        self._options, self._position_words = options, []

    def _new_game(self, _: str) -> None:
        self._finish()
        self._team.new_game()

    def _set_position(self, arguments: str) -> None:
        words, known = arguments.split(), self._position_words
        try:
            # A GUI sends the whole game before each move. Only its end is new.
            if "moves" in known and words[: len(known)] == known:
                with_moves(self._board, words[len(known) :])
            else:
                self._board = parse_position(words, self._options["UCI_Chess960"])
        except InputError as error:
            raise InputError(f"{error}; the position stays as it was") from None
        self._position_words = words

    def _go(self, arguments: str) -> None:
        self._finish()
        board, leader = self._board.copy(stack=100), self._team.leader
        go = parse_go(arguments.split(), board, self._options["Move Overhead"])
        if go.perft is not None and not 1 <= go.perft <= MAX_PERFT_DEPTH:
            raise InputError(f"a perft depth is from 1 to {MAX_PERFT_DEPTH}")
        margin = draw_margin(leader, board) if self._options["UCI_ShowWDL"] else None
        self._team.begin(board, Limits() if go.ponders else go.limits, go.only)
        self._pondered = go if go.ponders else None
        self._may_answer.clear()
        if go.perft or not (go.is_endless or go.ponders):
            self._may_answer.set()
        work = (self._perft, [go.perft]) if go.perft else (self._search, [margin])
        self._thread = threading.Thread(
            target=work[0], args=work[1], name="perft" if go.perft else "search"
        )
        self._thread.start()

    def _search(self, margin: int | None) -> None:
        def report(lines: Sequence[SearchResult]) -> None:
            self._say(*(_info(line, number, margin) for number, line in enumerate(lines, 1)))

        pv = self._team.run(self._options["MultiPV"], report).pv
        self._may_answer.wait()
        self._say(f"bestmove {pv[0] if pv else '(none)'}" + (f" ponder {pv[1]}" if pv[1:] else ""))

    def _perft(self, depth: int) -> None:
        total, leader = 0, self._team.leader
        for move, leaves in leader.perft(depth):
            if leader.state.stop[0]:
                self._say("info string perft was stopped")
                return
            self._say(f"{move}: {leaves}")
            total += leaves
        self._say("", f"Nodes searched: {total}")

    def _stop(self, _: str = "") -> None:
        self._team.leader.stop()
        self._may_answer.set()

    def _ponderhit(self, _: str) -> None:
        go, self._pondered = self._pondered, None
        if go and not go.is_endless:
            self._team.restart_clock(go.limits)
            if go.limits.depth and self._team.leader.state.depth >= go.limits.depth:
                self._team.leader.stop()
            self._may_answer.set()

    def _bench(self, _: str) -> None:
        self._finish()
        self._say(bench_line(self._team.leader.player))

    def _finish(self) -> None:
        """Wait for the search. One that would never end is stopped."""
        if self._thread:
            if not self._may_answer.is_set():
                self._stop()
            self._thread.join()
            self._thread = None


def _info(line: SearchResult, number: int, margin: int | None) -> str:
    score = f"cp {line.score}" if line.mate is None else f"mate {line.mate}"
    if margin is not None:
        score += " wdl {} {} {}".format(*permille_chances(line.score, margin))
    if not line.pv:
        return f"info depth 0 score {score}"
    return (
        f"info depth {line.depth} seldepth {line.selective_depth} multipv {number} score {score} "
        f"nodes {line.nodes} nps {round(line.nodes / line.seconds)} "
        f"time {round(1000 * line.seconds)} pv {' '.join(map(str, line.pv))}"
    )
