"""The training loop, which is the same on every device."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fishladder_engine.errors import InputError
from fishladder_engine.toolkit.records import Array
from fishladder_storage.shards import Shard
from fishladder_trainer.devices import Device, Samples, Stretch, device_named
from fishladder_trainer.schedule import Visit, step_rates, visits
from fishladder_trainer.settings import Diverged, Epoch, Progress, Trained, TrainSettings
from fishladder_trainer.weights import Weights
from fishladder_trainer.window import Window

MAX_VALIDATION = 2**18


def train(
    shards: Sequence[Shard],
    settings: TrainSettings,
    checkpoint: bytes | None = None,
    device: str = "cpu",
    threads: int = 1,
    report: Callable[[Progress], None] | None = None,
    end_epoch: Callable[[Epoch], None] | None = None,
) -> Trained:
    """Fit a net, from a checkpoint or a net file if one is given. `threads` changes no result."""
    make_device = device_named(device)
    started = time.process_time()
    window = Window(shards, settings, threads)
    if checkpoint is None:
        weights = Weights.fresh(settings.arch, settings.seed)
    else:
        weights = Weights.from_bytes(checkpoint).adapted(settings.arch, settings.seed)
    learner = make_device(weights, settings, threads)
    feed = _Feed(window, learner)

    training_losses: list[float] = []
    validation_losses: list[float] = []
    positions = steps = epoch_positions = 0
    epoch_loss = 0.0
    for visit, samples in feed.ahead(visits(window.shares, settings)):
        for stretch, progress in _stretches(visit, samples, settings, learner.stretch_size):
            loss = learner.fit(stretch, step_rates(settings, steps, progress))
            if not math.isfinite(loss):
                raise Diverged(f"training diverged: the loss is {loss} after {steps} steps")
            steps, positions = steps + len(progress), positions + stretch.count
            epoch_loss, epoch_positions = epoch_loss + loss, epoch_positions + stretch.count
            if report:
                report(Progress(float(progress[-1]), positions, loss / stretch.count))
            del stretch
        del samples  # Before the load after next is read.
        if visit.ends_epoch and epoch_positions:
            training_losses.append(epoch_loss / epoch_positions)
            epoch_loss, epoch_positions = 0.0, 0
            held_out = feed.validation()
            validation_loss = (
                learner.measure(held_out) / len(held_out) if held_out is not None else None
            )
            validation_losses += [] if validation_loss is None else [validation_loss]
            if end_epoch:
                losses = training_losses[-1], validation_loss
                end_epoch(
                    Epoch(len(training_losses), *losses, lambda: learner.weights().to_checkpoint())
                )
    if not positions:
        raise InputError("the data is too small: all its games are held out for validation")

    weights = learner.weights()
    net, checkpoint = weights.to_net().to_bytes(), weights.to_checkpoint()
    seconds = time.process_time() - started
    return Trained(net, checkpoint, positions, seconds, training_losses, validation_losses)


def _stretches(
    visit: Visit, samples: Samples, settings: TrainSettings, size: int
) -> Iterator[tuple[Stretch, Array]]:
    """Cut a visit into whole batches, each stretch with the job's progress at its steps."""
    count, batch = math.ceil(visit.share * len(samples)), settings.batch_size
    size = max(size // batch, 1) * batch
    for first in range(0, count, size):
        last = min(first + size, count)
        progress = visit.start + (visit.end - visit.start) * np.arange(first, last, batch) / count
        yield Stretch(samples, visit.key, first, last - first), progress


class _Feed:
    """Reads the next load while the device works on this one."""

    def __init__(self, window: Window, device: Device) -> None:
        self._window, self._device = window, device
        self._kept: dict[int, Samples] = {}
        self._held_out: dict[int, Array] = {}
        self._visited: set[int] = set()
        self._validation: tuple[int, Samples] = (0, None)

    def ahead(self, plan: Iterable[Visit]) -> Iterator[tuple[Visit, Samples]]:
        with ThreadPoolExecutor(1) as reader:
            pending = None
            for visit, following in itertools.pairwise([*plan, None]):
                assert visit is not None
                samples = pending.result() if pending else self._samples(visit.load)
                pending = reader.submit(self._samples, following.load) if following else None
                self._visited.add(visit.load)
                yield visit, samples

    def validation(self) -> Samples:
        """The held-out samples of the loads visited so far, or None if there are none."""
        if self._validation[0] != len(self._visited):
            samples = np.concatenate([self._held_out[load] for load in sorted(self._visited)])
            placed = self._device.place(samples) if len(samples) else None
            self._validation = len(self._visited), placed
        return self._validation[1]

    def _samples(self, number: int) -> Samples:
        if number in self._kept:
            return self._kept[number]
        load, share = self._window.read(number), self._window.shares[number]
        if number not in self._held_out:
            spacing = math.ceil(len(load.validation) / (MAX_VALIDATION * share))
            self._held_out[number] = load.validation[:: max(spacing, 1)].copy()
        samples = self._device.place(load.training)
        if len(self._window.shares) == 1 or self._device.can_keep(samples):
            self._kept[number] = samples
        return samples
