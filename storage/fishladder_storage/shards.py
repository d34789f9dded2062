"""Shards: Parquet files of self-play positions, one row for each move, in game order."""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fishladder_engine.errors import InputError

SHARD_VERSION = 1
Columns = Mapping[str, np.ndarray[Any, Any]]
Shard = Path | bytes
PIECE_BYTES = 16
SCHEMA = pa.schema(
    pa.field(name, kind, nullable=False)
    for name, kind in {
        "game": pa.int32(),
        "ply": pa.int16(),
        "occupancy": pa.uint64(),
        "pieces": pa.binary(PIECE_BYTES),
        "turn": pa.int8(),
        "castling": pa.uint16(),
        "en_passant": pa.int8(),
        "halfmove": pa.int8(),
        "move": pa.int16(),
        "score": pa.int16(),
        "result": pa.int8(),
        "quiet": pa.bool_(),
    }.items()
)
_ENCODINGS = {
    "game": "DELTA_BINARY_PACKED",
    "ply": "DELTA_BINARY_PACKED",
    "score": "BYTE_STREAM_SPLIT",
    "move": "BYTE_STREAM_SPLIT",
}
_METADATA_KEY = b"fishladder"


@dataclass(frozen=True)
class ShardSummary:
    rows: int
    kept: int  # The rows that are `quiet`, which the trainer learns from.


def encode_shard(columns: Columns) -> bytes:
    about = {"kind": "shard", "version": SHARD_VERSION, "kept": int(columns["quiet"].sum())}
    arrays = [_to_arrow(np.ascontiguousarray(columns[each.name]), each.type) for each in SCHEMA]
    table = pa.table(arrays, SCHEMA.with_metadata({_METADATA_KEY: json.dumps(about)}))
    sink = io.BytesIO()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        compression_level=6,
        use_dictionary=False,
        column_encoding=_ENCODINGS,
        write_statistics=False,
        write_page_checksum=True,
    )
    return sink.getvalue()


def rows_digest(columns: Columns) -> str:
    """Names the contents. The file's own hash changes with the version of pyarrow."""
    digest = hashlib.sha256()
    for name in SCHEMA.names:
        digest.update(np.ascontiguousarray(columns[name]).tobytes())
    return digest.hexdigest()


def summarise_shard(shard: Shard) -> ShardSummary:
    with _opened(shard) as (file, about):
        return ShardSummary(file.metadata.num_rows, int(about["kept"]))


def read_shard(shard: Shard, names: Iterable[str] = SCHEMA.names) -> Columns:
    """`pieces` comes as a matrix of bytes, and the other columns as vectors."""
    with _opened(shard) as (file, _):
        table = file.read([*names], use_threads=False)
        return {name: _to_numpy(table[name]) for name in table.column_names}


def shard_name(shard: Shard) -> str:
    return str(shard) if isinstance(shard, Path) else "a shard"


def find_shards(paths: Iterable[Path]) -> list[Path]:
    """The given files, and the Parquet files under the given folders, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        folder = path / "shards" if (path / "shards").is_dir() else path
        files = sorted(folder.rglob("*.parquet")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no shards (*.parquet)")
        found |= {file.resolve(): file for file in files}
    return [*found.values()]


@contextmanager
def _opened(shard: Shard) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    source = shard if isinstance(shard, Path) else pa.BufferReader(shard)
    try:
        with pq.ParquetFile(source, page_checksum_verification=True) as file:
            metadata = file.metadata.metadata or {}
            about = json.loads(metadata.get(_METADATA_KEY, '{"version": 0}'))
            if about["version"] > SHARD_VERSION:
                raise ValueError(f"its format is version {about['version']}: upgrade fishladder")
            if not about["version"] or not file.schema_arrow.equals(SCHEMA):
                raise ValueError("it lacks the columns or the metadata of one")
            yield file, about
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{shard_name(shard)} is not a usable shard: {cause}") from None


# Buffers are passed directly, as pyarrow's own conversions would import pandas where it exists.
def _to_arrow(values: np.ndarray[Any, Any], kind: pa.DataType) -> pa.Array:
    data = np.packbits(values, bitorder="little") if kind == pa.bool_() else values
    if kind != pa.bool_() and values.nbytes != len(values) * kind.byte_width:
        raise TypeError(f"{values.dtype} values do not fit a column of {kind}")
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray[Any, Any]:
    array = column.combine_chunks()
    data = np.frombuffer(array.buffers()[1], np.uint8)
    if array.type == pa.bool_():
        return np.unpackbits(data, count=len(array), bitorder="little").view(np.bool_)
    data = data[: len(array) * array.type.byte_width]
    if pa.types.is_integer(array.type):
        return data.view(str(array.type))
    return data.reshape(-1, PIECE_BYTES)
