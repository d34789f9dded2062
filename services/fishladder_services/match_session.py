"""One call of `match`: playing it, its PGN, its saved state and its report."""

import os
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from fishladder_engine.errors import InputError
from fishladder_engine.player import OutsideEngine, Player
from fishladder_gating.books import Book
from fishladder_gating.match import Match, play_match
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_gating.report import match_values, progress_line, result_block
from fishladder_services.terminal import log, progress
from fishladder_storage.files import sha256, write_atomically
from fishladder_workers.outside_games import check_engine
from fishladder_workers.pairs import PairPlayer, pair_seconds
from fishladder_workers.pgn import pair_pgn
from fishladder_workers.pool import Pool
from fishladder_workers.records import Contest, Pair
from fishladder_workers.scoreboard import Scoreboard

STATE_VERSION = 1
_SAVE_SECONDS = 1.0
_LONGEST_PAIR_WITHOUT_RAY = 5.0  # Seconds. Ctrl-C has to wait for a compiled game to end.


class _Versioned(BaseModel):
    version: int


class _SavedMatch(_Versioned):
    conditions: str
    ptnml: Annotated[tuple[NonNegativeInt, ...], Field(min_length=5, max_length=5)]
    scoreboard: Scoreboard


class MatchSession:
    def __init__(
        self,
        contest: Contest,
        rules: Match,
        seed: int,
        book: Book | None,
        chess960: bool,
        pgn: Path | None,
        state: Path | None,
    ) -> None:
        self.match = rules
        self._contest, self._seed, self._book, self._chess960 = contest, seed, book, chess960
        self._pgn, self._state = pgn, state
        self._scoreboard = Scoreboard.blank(contest)
        self._unsaved_pgn: list[str] = []
        self._conditions = self._digest_conditions() if state else ""
        if state and state.exists():
            self._resume(state)

    def play(self, workers: int | None, ray_address: str | None) -> None:
        if self.match.is_over:
            return
        for player in self._contest.players:
            if isinstance(player, OutsideEngine) and not ray_address:
                check_engine(player, self._chess960, self._contest.patience)
        self._save()  # A path that cannot be written fails before any play.
        import fishladder_engine.searcher  # noqa: F401  Compiles once, and not in every worker.

        book = self._book or ()
        openings = opening_stream(self._seed, Purpose.MATCH, "", book, self._chess960)
        with ExitStack() as stack:
            pool = self._pool(workers, ray_address, stack)
            report = stack.enter_context(progress())
            stack.callback(self._save)
            pairs = play_match(self.match, openings, PairPlayer(self._contest, pool))
            saved_at = time.monotonic()
            for pair, match in stack.enter_context(closing(pairs)):
                self._count(pair, match)
                report(match.pairs, None if match.bounds else match.max_pairs, progress_line(match))
                if time.monotonic() - saved_at >= _SAVE_SECONDS:
                    self._save()
                    saved_at = time.monotonic()

    def values(self) -> dict[str, Any]:
        wins, losses, draws = self._scoreboard.wins_losses_draws
        players = [asdict(player) for player in self._scoreboard.players]
        games = {"wins": wins, "draws": draws, "losses": losses, "players": players}
        return match_values(self.match) | games

    def report(self) -> str:
        players = self._scoreboard.players
        lines = [
            " vs ".join(player.name for player in players),
            result_block(self.match, self._scoreboard.wins_losses_draws),
        ]
        if all(player.seconds and player.moves for player in players):
            times = (f"{p.name} {1000 * p.seconds / p.moves:.1f} ms" for p in players)
            lines.append("Time a move: " + ", ".join(times))
        return "\n".join(lines + [player.describe_faults() for player in players if player.faults])

    def _pool(self, workers: int | None, ray_address: str | None, stack: ExitStack) -> Pool | None:
        contest = self._contest
        interruptible = (
            contest.has_outside_engine or pair_seconds(contest) < _LONGEST_PAIR_WITHOUT_RAY
        )
        if not ray_address and workers == 1 and interruptible:
            return None
        if (
            not ray_address
            and not contest.limits[0].nodes
            and (workers or 0) > (os.cpu_count() or 1)
        ):
            log.warning("More workers than cores: timed games will get less time than they show.")
        return stack.enter_context(Pool(workers, ray_address))

    def _count(self, pair: Pair, match: Match) -> None:
        if self._pgn:
            names = self._contest.first.name, self._contest.second.name
            self._unsaved_pgn.append(pair_pgn(pair, *names, match.pairs, "fishladder match"))
        self._scoreboard.add(pair)
        self.match = match
        if self._book and match.pairs == len(self._book) + 1:
            log.info("The book has run out: random moves now extend its openings.")

    def _save(self) -> None:
        if self._pgn:
            with self._pgn.open("a", encoding="utf-8") as file:
                file.writelines(self._unsaved_pgn)
            self._unsaved_pgn.clear()
        if self._state:
            saved = _SavedMatch(
                version=STATE_VERSION,
                conditions=self._conditions,
                ptnml=self.match.ptnml,
                scoreboard=self._scoreboard,
            )
            write_atomically(self._state, saved.model_dump_json(indent=1).encode())

    def _resume(self, path: Path) -> None:
        data = path.read_bytes()
        try:
            if _Versioned.model_validate_json(data).version > STATE_VERSION:
                raise InputError(f"{path} was written by a newer fishladder")
            saved = _SavedMatch.model_validate_json(data)
        except ValidationError:
            raise InputError(f"{path} is not the saved state of a match") from None
        if saved.conditions != self._conditions:
            raise InputError(
                f"{path} belongs to a match with other players, limits, bounds, book or seed, or "
                "to another version of the engine"
            )
        self.match, self._scoreboard = replace(self.match, ptnml=saved.ptnml), saved.scoreboard
        log.info("Resuming after %d games.", 2 * self.match.pairs)

    def _digest_conditions(self) -> str:
        """Everything that must stay as it was for old and new pairs to be one sample."""
        from fishladder_engine.bench import signature

        contest = self._contest
        nets = [sha256(player.data) for player in contest.players if isinstance(player, Player)]
        rules = contest.players, nets, contest.limits, contest.adjudication, self.match.bounds
        return sha256(repr((rules, self._seed, self._book, self._chess960, signature())).encode())
