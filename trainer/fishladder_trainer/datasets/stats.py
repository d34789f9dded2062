"""What a set of shards holds, and what the trainer makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fishladder_engine.compiled.position import Position
from fishladder_engine.compiled.row import IN_CHECK, KEPT, MATE_SCORE, NOISY_MOVE, drop_reason
from fishladder_engine.toolkit.jit import entry
from fishladder_engine.toolkit.records import Array, new
from fishladder_storage.shards import Shard, read_shard
from fishladder_trainer.datasets.examples import Examples, impossible_row, load_example, to_examples
from fishladder_trainer.settings import NO_ARCH, TrainSettings
from fishladder_trainer.window import Window

MARKED = MATE_SCORE + 1  # Not `quiet`, for a reason that is none of ours.


@dataclass(frozen=True)
class DataStats:
    shards: int
    games: int
    rows: int
    imported: int  # Rows that belong to no game.
    checks: int
    noisy_moves: int
    mate_scores: int
    marked: int
    positions: int  # Kept by the filters.
    duplicates: int
    validation: int
    training: int
    white_wins: int  # These three count rows.
    draws: int
    black_wins: int

    def describe(self) -> str:
        counts = {
            "rows": self.rows,
            "  dropped: in check": self.checks,
            "  dropped: noisy best move": self.noisy_moves,
            "  dropped: mate score": self.mate_scores,
            **({"  dropped: marked not quiet": self.marked} if self.marked else {}),
            "kept": self.positions,
            "  dropped: duplicate": self.duplicates,
            "  held out for validation": self.validation,
            "  trained on": self.training,
            "rows of White's wins": self.white_wins,
            "rows of draws": self.draws,
            "rows of Black's wins": self.black_wins,
        }
        lines = [f"shards: {self.shards:,}, games: {self.games:,}, imported: {self.imported:,}"]
        lines += (f"{name:28}{n:14,}{n / max(self.rows, 1):8.1%}" for name, n in counts.items())
        return "\n".join(lines)


@entry
def _count_reasons(
    examples: Examples, position: Position, counts: Annotated[Array, np.int64]
) -> int:
    """Returns the number of an impossible row, or -1."""
    for number in range(len(examples)):
        row = examples[number].row
        if not load_example(position, examples[number]):
            return number
        counts[KEPT if row.quiet else drop_reason(position, row.move, row.score) or MARKED] += 1
    return -1


def data_stats(
    shards: Sequence[Shard],
    memory_mb: int = TrainSettings.memory_mb,
    report: Callable[[float], None] = lambda share_done: None,
) -> DataStats:
    settings = TrainSettings(NO_ARCH, memory_mb=memory_mb)
    reasons, results = np.zeros(MARKED + 1, np.int64), np.zeros(3, np.int64)
    games = imported = duplicates = validation = 0
    for number, shard in enumerate(shards):
        columns = read_shard(shard)
        if (row := _count_reasons(to_examples(columns), new(Position), reasons)) >= 0:
            raise impossible_row(shard, row)
        played = columns["game"][columns["game"] >= 0]
        games += int(np.count_nonzero(np.diff(played, prepend=-1)))
        imported += len(columns["game"]) - len(played)
        results += np.bincount(columns["result"] + 1, minlength=3)
        report(number / len(shards))
    if kept := int(reasons[KEPT]):
        window = Window(shards, settings, 1)  # The trainer's own, so that the counts are its.
        for number in range(len(window.shares)):
            load = window.read(number)
            duplicates, validation = duplicates + load.duplicates, validation + len(load.validation)
            del load
    return DataStats(
        shards=len(shards),
        games=games,
        rows=int(reasons.sum()),
        imported=imported,
        checks=int(reasons[IN_CHECK]),
        noisy_moves=int(reasons[NOISY_MOVE]),
        mate_scores=int(reasons[MATE_SCORE]),
        marked=int(reasons[MARKED]),
        positions=kept,
        duplicates=duplicates,
        validation=validation,
        training=kept - duplicates - validation,
        white_wins=int(results[2]),
        draws=int(results[1]),
        black_wins=int(results[0]),
    )
