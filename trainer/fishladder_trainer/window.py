"""The data of one training job, cut into loads that fit in memory."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fishladder_engine.errors import InputError
from fishladder_engine.toolkit.records import Array, aligned_zeros
from fishladder_storage.shards import Shard, read_shard, shard_name, summarise_shard
from fishladder_trainer.curation import COLUMNS, TRAINING, VALIDATION, make_samples, mark_duplicates
from fishladder_trainer.rules import SAMPLE_WORDS
from fishladder_trainer.settings import TrainSettings

SAMPLE_BYTES = 8 * SAMPLE_WORDS
LOADING_BYTES = SAMPLE_BYTES + 26  # A sample, its hash and its slot in the table of those seen.
MAX_LOAD = 2**30
OVERHEAD_MB = 384  # Python, its libraries, and the buffers for reading shards.
SLOTS_PER_SAMPLE, SPARE_SLOTS = 1.6, 4096


@dataclass(frozen=True)
class Load:
    """Samples that are shuffled together, as rows of `SAMPLE_WORDS`."""

    training: Array
    validation: Array
    duplicates: int


class Window:
    def __init__(self, shards: Sequence[Shard], settings: TrainSettings, threads: int) -> None:
        self._settings, self._threads = settings, threads
        counted = [(shard, summarise_shard(shard).kept) for shard in shards]
        counted = [(shard, kept) for shard, kept in counted if kept]
        total = sum(kept for _, kept in counted)
        memory = (settings.memory_mb - min(OVERHEAD_MB, settings.memory_mb // 4)) * 2**20
        if not total:
            raise InputError("the data holds no quiet position to learn from")
        capacity = min(memory // LOADING_BYTES, MAX_LOAD)
        if total > capacity:  # One load is trained on while the next is read.
            capacity = min(memory // (LOADING_BYTES + SAMPLE_BYTES), MAX_LOAD)
            order = np.random.default_rng(settings.seed).permutation(len(counted))
            counted = [counted[number] for number in order]
        even_size = total / -(-total // capacity)
        self._groups: list[list[tuple[Shard, int]]] = []
        sizes: list[int] = []
        for shard, kept in counted:
            if not sizes or sizes[-1] >= even_size or sizes[-1] + kept > capacity:
                self._groups.append([])
                sizes.append(0)
            self._groups[-1].append((shard, kept))
            sizes[-1] += kept
        self.shares = [size / total for size in sizes]  # Of the data, in each load.

    def read(self, number: int) -> Load:
        shards, counts = zip(*self._groups[number], strict=True)
        starts = [0, *itertools.accumulate(counts)]
        samples = aligned_zeros((starts[-1], SAMPLE_WORDS), np.int64)
        hashes, uses = np.empty(len(samples), np.int64), np.empty(len(samples), np.int8)

        def convert(shard: Shard, start: int, end: int) -> None:
            self._convert(shard, samples[start:end], hashes[start:end], uses[start:end])

        def deduplicate(part: int) -> None:
            slots = int(SLOTS_PER_SAMPLE * len(hashes) / self._threads) + SPARE_SLOTS
            seen, waiting = np.zeros(slots, np.int64), np.empty(1024, np.int64)
            mark_duplicates(hashes, uses, seen, part, self._threads, waiting)

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(convert, shards, starts, starts[1:]))
            list(pool.map(deduplicate, range(self._threads)))

        # Order is of no account, so the last samples fill the gaps that the others leave.
        gaps = np.flatnonzero(uses != TRAINING)
        validation, count = samples.take(gaps[uses[gaps] == VALIDATION], 0), len(uses) - len(gaps)
        whole = samples.view(f"V{SAMPLE_BYTES}").ravel()
        whole[gaps[gaps < count]] = whole[count:][uses[count:] == TRAINING]
        return Load(samples[:count], validation, len(gaps) - len(validation))

    def _convert(self, shard: Shard, samples: Array, hashes: Array, uses: Array) -> None:
        columns, settings = dict(read_shard(shard, COLUMNS)), self._settings
        if np.count_nonzero(columns["quiet"]) != len(samples):
            raise InputError(f"{shard_name(shard)} does not hold the positions that it states")
        for name in ("occupancy", "pieces"):
            columns[name] = columns[name].view(np.int64).ravel()
        weights = settings.td_lambda, settings.result_weight, settings.validation_share
        arguments = *(columns[name] for name in COLUMNS), *map(float, weights)
        if (row := make_samples(*arguments, samples.ravel(), hashes, uses)) >= 0:  # type: ignore[call-arg, arg-type]
            raise InputError(f"{shard_name(shard)}: row {row} is not a possible position")
