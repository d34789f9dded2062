"""The learning rate, and the order in which loads are visited."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fishladder_engine.toolkit.records import Array
from fishladder_trainer.rules import MEAN_DECAY, SQUARE_DECAY
from fishladder_trainer.settings import TrainSettings

WARM_UP_STEPS = 16  # Adam's first steps are all of full size, which would jolt a trained net.
FINAL_RATE_SHARE = 0.01
PULL_FROM, FINAL_PULL = 0.6, 0.1


@dataclass(frozen=True)
class Visit:
    """One shuffled pass over a load, or over `share` of it where the epochs run out."""

    load: int
    key: int
    share: float
    start: float  # How far the whole job is before and after it, from 0 to 1.
    end: float
    ends_epoch: bool


def visits(load_shares: Sequence[float], settings: TrainSettings) -> Iterator[Visit]:
    rng = np.random.default_rng([settings.seed, 1])
    for epoch in range(int(np.ceil(settings.epochs))):
        done, order = float(epoch), rng.permutation(len(load_shares)).tolist()
        for load in order:
            share = min(1.0, round((settings.epochs - done) / load_shares[load], 9))
            start, done = done, done + share * load_shares[load]
            is_last = load == order[-1] or done > settings.epochs - 1e-9
            span = start / settings.epochs, done / settings.epochs
            yield Visit(load, int(rng.integers(2**62)), share, *span, is_last)
            if is_last:
                break


def step_rates(settings: TrainSettings, steps_before: int, progress: Array) -> Array:
    """For each step: Adam's corrected rate, the share of a weight that decay leaves, and the pull.

    Left alone, a dense weight ends up flickering between two integers, and far from both. Late in
    the job it is therefore pulled, ever harder, towards the one that the forward pass is using.
    """
    steps = steps_before + 1 + np.arange(len(progress))
    cosine = FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * (1 + np.cos(np.pi * progress)) / 2
    rates = settings.learning_rate * cosine * np.minimum(steps / WARM_UP_STEPS, 1)
    corrections = np.sqrt(1 - float(SQUARE_DECAY) ** steps) / (1 - float(MEAN_DECAY) ** steps)
    pulls = FINAL_PULL * ((progress - PULL_FROM) / (1 - PULL_FROM)).clip(min=0) ** 2
    columns = rates * corrections, 1 - rates * settings.weight_decay, pulls
    return np.stack(columns, axis=1).astype(np.float32)
