"""The formats of training data. Loads without numba."""

import codecs
import re
from enum import StrEnum


class DataFormat(StrEnum):
    TEXT = "text"  # bullet's: FEN | score | result
    PLAIN = "plain"  # Stockfish's: a field a line
    BULLET = "bullet"  # bullet's 32-byte records


def format_of(start: bytes) -> DataFormat:
    """The tools agree on no file endings, so a file's first bytes decide."""
    if b"\0" in start and not _is_wide_text(start):
        return DataFormat.BULLET
    has_fen_field = re.search(rb"(?i)\bfen[ \t]+\w+/", start)
    return DataFormat.PLAIN if has_fen_field else DataFormat.TEXT


def _is_wide_text(start: bytes) -> bool:
    """UTF-16, to be refused as that. A bullet record can begin with the same two bytes."""
    has_mark = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return has_mark and start[2:32].count(0) >= 15 and b"\0\0" not in start[:32]
