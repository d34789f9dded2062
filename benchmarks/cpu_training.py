"""The CPU trainer beside PyTorch, on two threads, and on more data than its memory holds."""

import argparse
import multiprocessing
import operator
import resource
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from fishladder_engine.arch import Arch
from fishladder_storage.shards import find_shards, summarise_shard
from fishladder_trainer.cpu.device import CpuDevice
from fishladder_trainer.devices import Stretch
from fishladder_trainer.schedule import step_rates
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.training import train
from fishladder_trainer.weights import Weights
from fishladder_trainer.window import SAMPLE_BYTES, Window

ARCHES = ["piece-64", "piece-128", "piece-256", "piece-512", "halfkp-256-32-32"]
BATCH, ROUNDS, THREAD_ROUNDS = TrainSettings.batch_size, 5, 9
STEPS = CpuDevice.stretch_size // BATCH


def our_steps(samples, arch, threads=1):
    """Shuffling, mirroring and decoding of packed boards are inside the time."""
    settings = TrainSettings(arch)
    device, stretch = (
        CpuDevice(Weights.fresh(arch, 0), settings, threads),
        Stretch(samples, 3**38, 0, STEPS * BATCH),
    )
    rates = step_rates(settings, 0, np.zeros(STEPS))
    return lambda: device.fit(stretch, rates), STEPS * BATCH


def speeds_in_turns(contestants, clock, rounds=ROUNDS):
    seconds = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, (run, _) in contestants.items():
            started = clock()
            run()
            seconds[name].append(clock() - started)
    return {name: count / np.median(seconds[name]) for name, (_, count) in contestants.items()}


def compare_with_pytorch(samples, arch):
    import torch

    from torch_peers import BATCHES, styles_for, training_steps

    torch.set_num_threads(1)
    contestants = {"ours": our_steps(samples, arch)}
    for style in styles_for(arch):
        # Only the gather has anything to fuse. The others are one library call either way.
        steps = training_steps(samples, arch, style, BATCH, "cpu", compiled=style == "gather")
        contestants[style] = steps, BATCHES * BATCH
    peers = speeds_in_turns(contestants, time.process_time)
    ours, listed = (
        peers.pop("ours"),
        ", ".join(f"{s} {speed / 1e3:.0f}" for s, speed in peers.items()),
    )
    ratio = ours / max(peers.values())
    print(f"{arch}: {ours / 1e3:.0f} k a CPU-second, {ratio:.1f} x PyTorch ({listed})")


def compare_threads(samples, arch):
    """Two separate jobs side by side show what this machine's second core is worth."""
    (first, count), (second, _) = our_steps(samples, arch), our_steps(samples, arch)
    with ThreadPoolExecutor(2) as pool:
        contestants = {threads: our_steps(samples, arch, threads) for threads in (1, 2)}
        contestants["apart"] = lambda: list(pool.map(operator.call, (first, second))), 2 * count
        speeds = speeds_in_turns(contestants, time.perf_counter, THREAD_ROUNDS)
    together, apart = speeds[2] / speeds[1], speeds["apart"] / speeds[1]
    print(f"{arch}: two threads {together:.2f} x one, two separate jobs {apart:.2f} x one")


def whole_job(shards, settings):
    """In a process of its own: positions a CPU-second, and the megabytes that the data added."""
    train(shards[:1], replace(settings, epochs=0.01))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    trained = train(shards, settings)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return trained.positions / trained.cpu_seconds, added / 1024


def compare_streaming(shards, arch):
    megabytes = sum(summarise_shard(shard).kept for shard in shards) * SAMPLE_BYTES // 2**20
    for memory_mb in (4 * megabytes, max(megabytes // 10, 1)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            settings = TrainSettings(arch, epochs=3, memory_mb=memory_mb)
            speed, added = pool.submit(whole_job, shards, settings).result()
        print(f"{arch}, {megabytes} MB in {memory_mb}: {speed / 1e3:.0f} k/CPU-s, +{added:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="Shards or a run.")
    parser.add_argument("--arch", nargs="*", type=Arch.parse, default=[*map(Arch.parse, ARCHES)])
    parser.add_argument("--stream", nargs="*", type=Arch.parse, default=[Arch.parse("piece-256")])
    parser.add_argument("--no-pytorch", action="store_true")
    options = parser.parse_args()
    shards = find_shards(options.data)
    for arch in options.stream:
        compare_streaming(shards, arch)
    for arch in options.arch:
        samples = Window(shards, TrainSettings(arch), 1).read(0).training
        compare_threads(samples, arch)
        if not options.no_pytorch:
            compare_with_pytorch(samples, arch)


if __name__ == "__main__":
    main()
