"""Small, seeded training data, and a comparison of two devices on it."""

import functools
from types import SimpleNamespace

import numpy as np

from fishladder_engine.arch import Arch
from fishladder_engine.player import MATERIAL
from fishladder_trainer.cpu.device import CpuDevice
from fishladder_trainer.devices import Stretch
from fishladder_trainer.layout import SHARED_ROWS, layout_of
from fishladder_trainer.rules import INPUT_LIMIT
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.weights import Weights
from fishladder_trainer.window import Window
from fishladder_workers.selfplay import SelfplayUnit, play_unit

RATE, KEPT, PULL, WDL_WEIGHT = 0.003, 0.999, 0.25, 0.1
# Between them: every kind of input and head, and widths that do and do not fill a warp.
FAMILY = [
    "piece-32",
    "piece-256",
    "king1-96+wdl",
    "king16-288+buckets8",
    "piece-64-16",
    "king4-64-16-32+buckets3+wdl",
    "halfkp-256-32-32",
]


@functools.cache
def shard(number=0, positions=10_000):
    return play_unit(MATERIAL, SelfplayUnit(number, 1, positions, nodes=30)).shard


@functools.cache
def samples():
    return Window([shard()], TrainSettings(Arch.parse("piece-32")), 1).read(0).training


def lively_weights(arch, seed=0):
    """Weights with every part in play: bucket rows that matter, and units dead and saturated."""
    weights, rng = Weights.fresh(arch, seed), np.random.default_rng(seed)
    rows = layout_of(arch).bucket_rows(weights.table)
    rows[:] = rng.normal(0, 0.03, rows.shape)
    weights.table[:] *= 2
    weights.dense[:] *= 2
    return Weights.from_bytes(weights.to_checkpoint())


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def one_step(make_device, weights, batch, count, key=987654321987654321):
    """The device after one step, its summed loss, and the summed gradient that Adam was given."""
    device = make_device(weights, SimpleNamespace(batch_size=batch, wdl_weight=WDL_WEIGHT), 1)
    stretch = Stretch(device.place(samples()), key, first=0, count=count)
    loss = device.fit(stretch, np.array([[RATE, KEPT, PULL]], np.float32))
    mean = device.mean_gradient()
    table, dense = (10 * batch * m * (abs(m) > 1e-20) for m in (mean.table, mean.dense))
    return device, loss, Weights(weights.arch, table, dense)


def assert_took_adam_step(before, gradient, batch, after):
    layout = layout_of(before.arch)
    for name, limit in (("table", INPUT_LIMIT), ("dense", layout.limits)):
        old, slope = getattr(before, name), getattr(gradient, name).astype(float) / batch
        if name == "dense":
            old = old + PULL * (layout.rounded_dense(old) - old)
        expected = old * KEPT - RATE * 0.1 * slope / (0.001**0.5 * abs(slope) + 1e-8)
        if name == "table":  # A bucket's row is left alone unless the batch used it.
            unused = (np.arange(layout.rows) >= SHARED_ROWS) & ~slope.any(axis=1)
            expected[unused] = old[unused]
        assert abs(getattr(after, name) - expected.clip(-limit, limit)).max() < 1e-5, name


def assert_agrees_with_cpu(make_device, arch, batch, count):
    """One step's loss, gradient and update, and the loss that is then measured."""
    weights = lively_weights(arch)
    _, cpu_loss, cpu_gradient = one_step(CpuDevice, weights, max(batch, 256), count)
    device, loss, gradient = one_step(make_device, weights, batch, count)
    assert relative_error(loss, cpu_loss) < 1e-4
    assert relative_error(gradient.table, cpu_gradient.table) < 1e-3
    assert relative_error(gradient.dense, cpu_gradient.dense) < 1e-4
    assert_took_adam_step(weights, gradient, batch, device.weights())

    cpu = CpuDevice(device.weights(), SimpleNamespace(batch_size=256, wdl_weight=WDL_WEIGHT), 1)
    others = samples()[-batch - 3 :]
    assert relative_error(device.measure(device.place(others)), cpu.measure(others)) < 1e-4
