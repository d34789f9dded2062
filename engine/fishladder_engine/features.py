"""The feature index, for the engine and both trainers.

A piece is `2 * kind + colour`, pawn to king, White first. Each side sees the board from its own
end, with its own pieces as White's. Its king's square chooses a bucket of weights and a flip.
"""

import numpy as np
from numpy.typing import NDArray

from fishladder_engine.arch import Arch


def feature_plane(piece: int, square: int, side: int, flip: int) -> int:
    """The row within a king bucket."""
    return (piece ^ side) << 6 | (square ^ flip)


def output_bucket(pieces: int, buckets: int) -> int:
    return (pieces - 2) // ((32 + buckets - 1) // buckets)


def king_views(arch: Arch) -> NDArray[np.int32]:
    """`bucket << 6 | flip`, at `64 * side + king's square`."""
    side, king = np.divmod(np.arange(128), 64)
    if arch.features == "piece":
        flip, bucket = 56 * side, 0 * king
    elif arch.features == "halfkp":
        flip = 63 * side  # Black's board is turned, not flipped, as in Stockfish 12.
        bucket = king ^ flip
    else:
        flip = 56 * side ^ 7 * (king % 8 >= 4)
        bucket = _king_regions(arch.king_buckets)[king ^ flip]
    return np.asarray(bucket << 6 | flip, np.int32)


def _king_regions(count: int) -> NDArray[np.int64]:
    """Cut files a-d into regions, finest near home, where a king's square matters most."""
    rank, file = np.divmod(np.arange(64), 8)
    # A cut at (rank, file) splits that square's region: rightwards, and up to its last rank.
    cuts = [(1, 0, 7), (0, 2, 0), (2, 0, 7), (1, 2, 1), (0, 3, 0), (0, 1, 0), (4, 0, 7), (2, 2, 3)]
    cuts += [(1, 1, 1), (1, 3, 1), (3, 0, 3), (4, 2, 7), (3, 2, 3), (6, 0, 7), (6, 2, 7)]
    regions = np.zeros(64, np.int64)
    for region, (first_rank, first_file, last_rank) in enumerate(cuts[: count - 1], 1):
        inside = (first_rank <= rank) & (rank <= last_rank) & (file >= first_file)
        regions[inside & (regions == regions[8 * first_rank + first_file])] = region
    return regions
