"""Searching for a person or a GUI: several threads, several lines, and a report at each depth."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import chess

from fishladder_engine.boards import encode_move
from fishladder_engine.compiled.deepening import MAX_DEPTH, deepen
from fishladder_engine.limits import Limits
from fishladder_engine.player import Player
from fishladder_engine.searcher import Searcher, SearchResult

Report = Callable[[Sequence[SearchResult]], None]


class Team:
    """A leader, whose result counts, and helpers that fill its hash table with their findings."""

    def __init__(self, player: Player, hash_mb: int, threads: int) -> None:
        self.leader = Searcher(player, hash_mb)
        self._helpers = [Searcher(player, 0) for _ in range(threads - 1)]
        for helper in self._helpers:
            helper.use_table(self.leader.table)
        self._moves: list[int] = []
        self._board = chess.Board()

    def new_game(self) -> None:
        for searcher in (self.leader, *self._helpers):
            searcher.new_game()

    def begin(self, board: chess.Board, limits: Limits, only: Sequence[chess.Move] = ()) -> None:
        """Set a search up. From here on, `leader.stop` ends it. `only` holds legal moves."""
        self.leader.begin(board, self._share_of(limits))
        listed = self.leader.state.root_moves
        chosen = [encode_move(board, move) for move in dict.fromkeys(only)]
        self._board, self._moves = board, chosen or listed.moves[: listed.count].tolist()
        for helper in self._helpers:
            helper.begin(board, Limits(nodes=self._share_of(limits).nodes))
            _restrict(helper, self._moves)

    def restart_clock(self, limits: Limits) -> None:
        self.leader.restart_clock(self._share_of(limits))

    def run(self, line_count: int, report: Report) -> SearchResult:
        if not self._moves:
            report([self.leader.result()])
            return self.leader.result()
        threads = [
            # Half start a ply deeper, so that they do not all walk the same tree in step.
            threading.Thread(target=deepen, args=(helper.state, 2 - number % 2, MAX_DEPTH))
            for number, helper in enumerate(self._helpers)
        ]
        for thread in threads:
            thread.start()
        try:
            lines: list[SearchResult] = []
            for depth in range(1, MAX_DEPTH + 1):
                lines, goes_on = self._iterate(depth, min(line_count, len(self._moves)), lines)
                nodes = sum(int(each.state.nodes) for each in (self.leader, *self._helpers))
                seconds = max(line.seconds for line in lines)
                report([replace(line, nodes=nodes, seconds=seconds) for line in lines])
                if not goes_on:
                    break
            return lines[0]
        finally:
            for helper, thread in zip(self._helpers, threads, strict=True):
                helper.stop()
                thread.join()

    def _iterate(
        self, depth: int, count: int, earlier: list[SearchResult]
    ) -> tuple[list[SearchResult], bool]:
        """The best lines at this depth, each found with the better ones' moves left out."""
        leader, moves, goes_on = self.leader, [*self._moves], True
        lines: list[SearchResult] = []
        while len(lines) < count and not (lines and leader.state.aborted):
            _restrict(leader, moves)
            guess = next((line for line in earlier if self._code(line) in moves), None)
            if guess:
                leader.state.best_move, leader.state.score = self._code(guess), guess.score
            verdict = deepen(leader.state, depth, depth)
            line = leader.result()
            if not leader.state.stack[0]["pv_length"]:  # Stopped before any move was finished.
                if lines:
                    break
                line = replace(guess, seconds=line.seconds) if guess else line
            goes_on = goes_on if lines else verdict
            lines.append(line)
            moves.remove(self._code(line))
        lines.sort(key=lambda line: -line.score)
        lines += [line for line in earlier if self._code(line) in moves]
        return lines[:count], goes_on and not leader.state.aborted

    def _code(self, line: SearchResult) -> int:
        return encode_move(self._board, line.pv[0])

    def _share_of(self, limits: Limits) -> Limits:
        return replace(limits, nodes=-(-limits.nodes // (1 + len(self._helpers))))


def _restrict(searcher: Searcher, moves: Sequence[int]) -> None:
    state = searcher.state
    state.root_moves.count, state.root_moves.moves[: len(moves)] = len(moves), moves
    state.best_move, state.stack[0]["pv_length"] = moves[0] if moves else 0, 0
