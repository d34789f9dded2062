"""The Texel method: a logistic regression of the games' outcomes on the classic terms."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fishladder_engine.classic import (
    FULL_PHASE,
    MAX_WEIGHT,
    PHASES,
    TERM_SIZES,
    TERMS,
    write_weights,
)
from fishladder_engine.compiled.classic import MATERIAL, Classic, phase_of, side_terms
from fishladder_engine.compiled.exchange import PIECE_VALUES
from fishladder_engine.compiled.position import Position, derive
from fishladder_engine.errors import InputError
from fishladder_engine.netfile import CENTIPAWNS_PER_LOGIT
from fishladder_engine.toolkit.jit import entry
from fishladder_engine.toolkit.records import Array, new
from fishladder_storage.shards import Shard
from fishladder_trainer.rules import (
    EPSILON,
    MEAN_DECAY,
    SAMPLE_WORDS,
    SQUARE_DECAY,
    TARGET_ONE,
    TURN_BIT,
)
from fishladder_trainer.schedule import step_rates, visits
from fishladder_trainer.settings import Progress, TrainSettings
from fishladder_trainer.training import MAX_VALIDATION
from fishladder_trainer.unpacking import unpack
from fishladder_trainer.window import Window

RIDGE = 2e-6  # Pulls the terms that the data hardly shows back to where they began.


@dataclass(frozen=True)
class Tuned:
    weights: bytes  # The file.
    positions: int  # Seen, over all epochs.
    cpu_seconds: float
    validation_loss: float | None  # None if the data was too small for any game to be held out.


@entry
def _trace(
    samples: Annotated[Array, np.int64],
    classic: Classic,
    position: Position,
    counts: Annotated[Array, np.float32],
    phases: Annotated[Array, np.float32],
) -> None:
    for number in range(len(phases)):
        sample = SAMPLE_WORDS * number
        turn = samples[sample + 3] >> TURN_BIT & 1
        unpack(position, samples[sample], samples[sample + 1], samples[sample + 2])
        position.turn = turn
        derive(position)
        for side in range(2):
            side_terms(classic, 1 if side == turn else -1, position, side)
        for term in range(TERMS):
            counts[np.uint64(TERMS * number + term)] = classic.counts[term]
            classic.counts[term] = 0
        phases[number] = phase_of(position) / FULL_PHASE


def count_terms(samples: Array) -> tuple[Array, Array]:
    """For the side to move, [sample][term] counts; and the [sample][phase] shares."""
    counts, phases = np.empty((len(samples), TERMS), np.float32), np.empty(len(samples), np.float32)
    _trace(samples.ravel(), new(Classic), new(Position), counts.ravel(), phases)
    return counts, np.stack([phases, 1 - phases], 1)


def _loss_and_slope(weights: Array, samples: Array) -> tuple[float, Array]:
    """The summed squared error of the win probability, and its mean slope in each weight."""
    counts, shares = count_terms(samples)
    logits = sum(counts @ phase * share for phase, share in zip(weights, shares.T, strict=True))
    expected = (1 + np.tanh(logits / 2)) / 2
    error = expected - (samples[:, -1] & TARGET_ONE).astype(np.float32) / TARGET_ONE
    slope = 2 * error * expected * (1 - expected) / len(samples)
    return float(error @ error), np.stack([slope * share @ counts for share in shares.T])


def tune(
    shards: Sequence[Shard],
    settings: TrainSettings,
    report: Callable[[Progress], None] | None = None,
) -> Tuned:
    """Fit by Adam, from bare piece values, to the trainer's targets. ARCH plays no part."""
    started, window = time.process_time(), Window(shards, settings, 1)
    first = np.zeros((len(PHASES), TERMS), np.float32)  # In logits.
    kinds = TERM_SIZES["material"]
    first[:, MATERIAL : MATERIAL + kinds] = PIECE_VALUES[:kinds] / CENTIPAWNS_PER_LOGIT
    weights, mean, square = first.copy(), np.zeros_like(first), np.zeros_like(first)
    held_out: dict[int, Array] = {}
    steps, positions, loaded, batch = 0, 0, -1, settings.batch_size
    for visit in visits(window.shares, settings):
        if visit.load != loaded:
            samples = np.empty(0)  # Frees the last load before the next is read.
            load, loaded = window.read(visit.load), visit.load
            allowed = math.ceil(MAX_VALIDATION * window.shares[loaded])
            samples, held_out[loaded] = load.training, load.validation[:allowed].copy()
            del load
        np.random.default_rng(visit.key).shuffle(samples.view(f"V{8 * SAMPLE_WORDS}").ravel())
        count = math.ceil(visit.share * len(samples))
        starts = np.arange(0, count, batch)
        progress = visit.start + (visit.end - visit.start) * starts / max(count, 1)
        rates = step_rates(settings, steps, progress)[:, 0]
        for start, rate, done in zip(starts.tolist(), rates, progress.tolist(), strict=True):
            size = min(batch, count - start)
            loss, slope = _loss_and_slope(weights, samples[start : start + size])
            slope += RIDGE * (weights - first)
            mean += (1 - MEAN_DECAY) * (slope - mean)
            square += (1 - SQUARE_DECAY) * (slope * slope - square)
            weights -= rate * mean / (np.sqrt(square) + EPSILON)
            steps, positions = steps + 1, positions + size
            if report:
                report(Progress(done, positions, loss / size))
    if not positions:
        raise InputError("the data is too small: all its games are held out for validation")

    rounded = np.rint(weights * CENTIPAWNS_PER_LOGIT).clip(-MAX_WEIGHT, MAX_WEIGHT)
    held_loss = _mean_loss(rounded / CENTIPAWNS_PER_LOGIT, np.concatenate([*held_out.values()]))
    file = write_weights(rounded.astype(np.int64))
    return Tuned(file, positions, time.process_time() - started, held_loss)


def _mean_loss(weights: Array, samples: Array) -> float | None:
    if not len(samples):
        return None
    batches = np.array_split(samples, len(samples) // 1024 + 1)
    return sum(_loss_and_slope(weights, batch)[0] for batch in batches) / len(samples)
