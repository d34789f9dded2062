"""State as numpy records: to compiled code, one bare pointer with constant offsets."""

import functools
import inspect
from typing import Any, cast

import numpy as np

Array = np.ndarray[Any, Any]
ReadOnly = np.ndarray[Any, np.dtype[Any]]  # Marks a parameter that compiled code only reads.
CACHE_LINE, HUGE_PAGE = 64, 2**21


@functools.cache
def dtype_of(hint: Any) -> np.dtype[Any]:
    """Lay out a scalar, an `Annotated[Array, element, *shape]` or a class of annotated fields."""
    if hasattr(hint, "__metadata__"):
        element, *shape = hint.__metadata__
        return np.dtype((dtype_of(element), tuple(shape)))
    fields = {name: dtype_of(kind) for name, kind in inspect.get_annotations(hint).items()}
    if not fields:
        return cast(np.dtype[Any], np.dtype(hint))
    offsets, end = [], 0
    for field in fields.values():
        end += -end % (CACHE_LINE if field.itemsize >= CACHE_LINE else field.alignment)
        offsets.append(end)
        end += field.itemsize
    end += -end % (CACHE_LINE if end > CACHE_LINE else 8)
    return np.dtype(
        {"names": [*fields], "formats": [*fields.values()], "offsets": offsets, "itemsize": end},
        align=True,
    )


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    # numpy asks for huge pages from twice their size. They spare a large array the TLB's misses.
    alignment = HUGE_PAGE if size >= HUGE_PAGE // 16 else CACHE_LINE
    raw: Array = np.zeros(size + 2 * alignment, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % alignment)


def new[Record](record: type[Record]) -> Record:
    return cast(Record, aligned_zeros(1, dtype_of(cast(Any, record))).view(np.recarray)[0])
