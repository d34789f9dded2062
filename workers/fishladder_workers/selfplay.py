"""A unit of self-play: whole games in, one shard out, the same wherever it is played."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass

import chess
import numpy as np

from fishladder_engine.player import Player
from fishladder_storage.shards import encode_shard, rows_digest

POSITIONS_IN_GAME = 55


@dataclass(frozen=True)
class SelfplayUnit:
    number: int
    seed: int
    positions: int  # Games are played until they hold this many kept positions.
    nodes: int  # The soft limit for each move.
    book: tuple[str, ...] = ()  # Checked FENs. Without any, games begin at the start position.
    chess960: bool = False


@dataclass(frozen=True)
class PlayedUnit:
    shard: bytes
    digest: str
    rows: int
    kept: int
    games: int
    nodes: int
    cpu_seconds: float


def book_share(
    book: Sequence[chess.Board], seed: int, number: int, positions: int
) -> tuple[str, ...]:
    """About one position for each game of a unit, so that a large book need not travel."""
    count = min(len(book), positions // POSITIONS_IN_GAME + 1)
    chosen = random.Random(f"book {seed} {number}").sample(range(len(book)), count)
    return tuple(book[index].shredder_fen() for index in chosen)


def play_unit(player: Player, unit: SelfplayUnit) -> PlayedUnit:
    # Imported here so that describing a unit does not load numba.
    from fishladder_engine.games import ROW, selfplay_games

    started = time.process_time()
    seed = f"selfplay {unit.seed} {unit.number}"
    games, kept = [], 0
    for game in selfplay_games(player, seed, unit.nodes, unit.book, unit.chess960):
        games.append(game)
        kept += int(np.count_nonzero(game.rows["quiet"]))
        if kept >= unit.positions:
            break

    rows = np.frombuffer(b"".join(game.rows.tobytes() for game in games), ROW)
    lengths = [len(game.rows) for game in games]
    columns = {name: rows[name] for name in ROW.names or ()}
    columns["game"] = np.arange(len(games), dtype=np.int32).repeat(lengths)
    columns["result"] = np.array([game.result for game in games], np.int8).repeat(lengths)
    return PlayedUnit(
        shard=encode_shard(columns),
        digest=rows_digest(columns),
        rows=len(rows),
        kept=kept,
        games=len(games),
        nodes=sum(game.nodes for game in games),
        cpu_seconds=time.process_time() - started,
    )
