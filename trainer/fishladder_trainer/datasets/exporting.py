"""Shards to other tools' files, a piece at a time."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fishladder_engine.compiled.position import Position
from fishladder_engine.errors import InputError
from fishladder_engine.toolkit.records import Array, new
from fishladder_storage.files import write_parts_atomically
from fishladder_storage.shards import Shard, read_shard, shard_name
from fishladder_trainer.datasets.bullet import RECORD, encode_records
from fishladder_trainer.datasets.examples import impossible_row, rescale, to_examples
from fishladder_trainer.datasets.formats import DataFormat
from fishladder_trainer.datasets.printing import LONGEST_EXAMPLE, Printer, print_examples

PIECE_ROWS = 2**15


def export_shards(
    shards: Sequence[Shard],
    data_format: DataFormat,
    out: Path,
    every_row: bool = False,
    pawn: int = 100,
    report: Callable[[int], None] = lambda shards_done: None,
) -> int:
    """Returns the number of positions written."""
    written = 0

    def pieces() -> Iterator[bytes]:
        nonlocal written
        for number, shard in enumerate(shards, 1):
            examples = to_examples(read_shard(shard))
            chosen = np.flatnonzero(examples["row"]["quiet"] | every_row)
            if data_format == DataFormat.PLAIN and not examples["row"]["move"][chosen].all():
                raise InputError(
                    f"{shard_name(shard)} was imported without best moves, which plain needs: "
                    "export it as text or bullet"
                )
            rescale(examples, pawn / 100)
            for start in range(0, len(chosen), PIECE_ROWS):
                rows = chosen[start : start + PIECE_ROWS]
                data, impossible = _encode(examples.take(rows), data_format)
                if impossible >= 0:
                    raise impossible_row(shard, rows[impossible])
                yield data
            written += len(chosen)
            report(number)

    write_parts_atomically(out, pieces())
    return written


def _encode(examples: Array, data_format: DataFormat) -> tuple[bytes, int]:
    """The bytes, and the number of an impossible row or -1."""
    if data_format == DataFormat.BULLET:
        records = np.zeros(len(examples), RECORD)
        impossible = encode_records(examples, new(Position), records)
        return records.view(np.uint8).tobytes(), impossible
    text, printer = np.empty(len(examples) * LONGEST_EXAMPLE, np.uint8), new(Printer)
    printer.text = text.ctypes.data
    impossible = print_examples(printer, examples, data_format == DataFormat.PLAIN)
    return text[: printer.at].tobytes(), impossible
