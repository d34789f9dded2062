"""Other tools' files to shards, a piece at a time."""

import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fishladder_engine.compiled.position import Position
from fishladder_engine.errors import InputError
from fishladder_engine.toolkit.records import Array, new
from fishladder_storage.files import sync_folder, write_atomically
from fishladder_storage.shards import ShardSummary, encode_shard, rows_digest
from fishladder_trainer.datasets.bullet import RECORD, decode_records
from fishladder_trainer.datasets.examples import EXAMPLE, rescale, to_columns
from fishladder_trainer.datasets.faults import MESSAGES
from fishladder_trainer.datasets.formats import DataFormat, format_of
from fishladder_trainer.datasets.parsing import SHORTEST_EXAMPLE, Parser, parse_lines

PIECE_SIZE = 2**23  # Bytes of a file that become one shard.
LONGEST_LINE, QUOTED = 2**16, 120


def import_files(
    files: Sequence[Path],
    data_format: DataFormat | None,
    out: Path,
    pawn: int = 100,
    report: Callable[[int], None] = lambda rows: None,
) -> ShardSummary:
    """The shards appear in `out` only once every file has been read without a fault."""
    rows = kept = shards = 0
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=out) as aside:
        for path in dict.fromkeys(files):
            for examples in read_examples(path, data_format):
                rescale(examples, 100 / pawn)
                columns = to_columns(examples)
                # Named by its rows, so that a second call never replaces other data.
                name = f"imported-{shards:06}-{rows_digest(columns)[:16]}"
                write_atomically(Path(aside, name), encode_shard(columns))
                rows, kept = rows + len(examples), kept + int(columns["quiet"].sum())
                shards += 1
                report(rows)
        for shard in sorted(Path(aside).iterdir()):
            shard.replace(out / f"{shard.name}.parquet")
    sync_folder(out)
    return ShardSummary(rows, kept)


def read_examples(path: Path, data_format: DataFormat | None = None) -> Iterator[Array]:
    with path.open("rb") as file:
        data_format, is_empty = data_format or format_of(file.peek()), True
        is_plain = data_format == DataFormat.PLAIN
        pieces = _records(file) if data_format == DataFormat.BULLET else _lines(file, is_plain)
        try:
            for examples in filter(len, pieces):
                is_empty = False
                yield examples
        except InputError as error:
            raise InputError(f"{path}, read as {data_format}: {error}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text: save it as that") from None
    if is_empty:
        raise InputError(f"{path} holds no positions")


def _records(file: io.BufferedReader) -> Iterator[Array]:
    done = 0
    while data := file.read(PIECE_SIZE):
        records = np.frombuffer(data, RECORD, len(data) // RECORD.itemsize)
        examples = np.zeros(len(records), EXAMPLE)
        count, fault = decode_records(records, new(Position), examples)
        done += count
        if fault or len(data) % RECORD.itemsize:
            cause = MESSAGES.get(fault, f"it is cut short of its {RECORD.itemsize} bytes")
            hint = "" if done else " (unpack a compressed file, or make a binpack plain)"
            raise InputError(f"record {done + 1}: {cause}{hint}")
        yield examples


def _lines(file: io.BufferedReader, is_plain: bool) -> Iterator[Array]:
    parser, reader = new(Parser), io.TextIOWrapper(file, "utf-8-sig")
    scanner = parser.scanner
    while piece := reader.read(PIECE_SIZE):
        rest = reader.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            line = parser.lines + piece.count("\n") + 1
            raise InputError(f"line {line}: it has {LONGEST_LINE:,} characters or more")
        text = (piece + rest).encode().removesuffix(b"\n") + b"\n"
        examples = np.zeros(len(text) // SHORTEST_EXAMPLE + 1, EXAMPLE)
        scanner.text, scanner.at = np.frombuffer(text, np.uint8).ctypes.data, 0
        count = parse_lines(parser, len(text), is_plain, examples)
        if scanner.fault:
            start, end = text.rfind(b"\n", 0, scanner.at) + 1, text.index(b"\n", scanner.at)
            quoted = text[start:end].decode()[:QUOTED]
            raise InputError(f"line {parser.lines}: {MESSAGES[scanner.fault]}: {quoted!r}")
        yield examples[:count]
    if parser.fields:
        raise InputError(f"line {parser.lines}: the file ends before its last position's e")
