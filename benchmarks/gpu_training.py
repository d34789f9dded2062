"""The GPU trainer beside PyTorch, beside the memory's bandwidth, and beside the CPU trainer.

Needs a GPU, and a CUDA build of PyTorch. Without DATA it first plays its own, on every core.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from fishladder_engine.arch import Arch
from fishladder_engine.games import play_game, random_opening
from fishladder_engine.limits import Adjudication, Limits
from fishladder_engine.netfile import net_player
from fishladder_engine.searcher import cached_searcher
from fishladder_gating.pentanomial import estimate
from fishladder_storage.shards import find_shards
from fishladder_trainer.devices import Stretch, device_named
from fishladder_trainer.layout import SHARED_ROWS
from fishladder_trainer.schedule import step_rates
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.training import train
from fishladder_trainer.weights import Weights
from fishladder_trainer.window import SAMPLE_BYTES, Window
from fishladder_workers.selfplay import SelfplayUnit, play_unit
from sample_nets import trained_net

ARCHES = ["piece-64", "piece-256", "piece-64-16", "king16-512+buckets8", "halfkp-256-32-32"]
CORES, UNIT, TIMED_SAMPLES = len(os.sched_getaffinity(0)), 100_000, 2**23
UPDATE_BYTES = 4 * 2 * 4 + 2  # Weight, two moments and gradient, read and written; and the int16.
SPAWN = multiprocessing.get_context("spawn")


def write_shard(player, number, folder):
    shard = play_unit(player, SelfplayUnit(number, 1, UNIT, 30)).shard
    (folder / f"{number:05}.parquet").write_bytes(shard)


def our_steps(samples, arch, batch):
    """Shuffling, mirroring and decoding of packed boards are inside the time."""
    settings = TrainSettings(arch, batch_size=batch)
    device = device_named("cuda")(Weights.fresh(arch, 0), settings, 1)
    stretch = Stretch(device.place(np.resize(samples, (TIMED_SAMPLES, 4))), 3**38, 0, TIMED_SAMPLES)
    rates = step_rates(settings, 0, np.linspace(0, 1, -(-TIMED_SAMPLES // batch)))
    return lambda: device.fit(stretch, rates), TIMED_SAMPLES


def peer_steps(samples, arch, batch, style):
    import torch

    import torch_peers

    steps = torch_peers.training_steps(samples, arch, style, batch, "cuda")

    def run():
        for _ in range(4):
            steps()
        torch.cuda.synchronize()

    return run, 4 * torch_peers.BATCHES * batch


def contestant(shards, arch, batch, style, all_ready, turn):
    """Positions a second. All compile at once, then each has the GPU to itself."""
    try:
        samples = Window(shards, TrainSettings(arch), 1).read(0).training
        chosen = samples, arch, batch
        run, count = our_steps(*chosen) if style == "ours" else peer_steps(*chosen, style)
        run()
    finally:
        all_ready.wait()
    with turn:
        seconds = []
        for _ in range(7):
            started = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - started)
    all_ready.wait(120)
    return count / statistics.median(seconds)


def bytes_a_position(samples, arch, batch):
    """What must move whatever the caches hold, and the rows that are read and added to."""
    from torch_peers import ready_made

    rows = ready_made(samples[np.random.default_rng(0).integers(len(samples), size=batch)], arch)[0]
    updated = SHARED_ROWS + (arch.king_buckets > 1) * len(np.unique(rows))
    state = SAMPLE_BYTES + updated * arch.width * UPDATE_BYTES / batch
    passes = 3 if arch.king_buckets > 1 else 2  # Forwards, for own and shared rows, and back.
    return state, state + passes * (np.count_nonzero(rows) / batch + 2) * arch.width * 2


def compare_speeds(shards, arches, batches):
    import torch

    from torch_peers import copy_bandwidth, styles_for

    bandwidth, few = copy_bandwidth(), shards[:10]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, copy {bandwidth:.3g} B/s")
    samples = Window(few, TrainSettings(arches[0]), CORES).read(0).training
    entries = [(a, b, s) for b in batches for a in arches for s in ("ours", *styles_for(a))]
    with SPAWN.Manager() as manager, ProcessPoolExecutor(len(entries), SPAWN) as pool:
        shared = manager.Barrier(len(entries)), manager.Lock()
        jobs = {entry: pool.submit(contestant, few, *entry, *shared) for entry in entries}
        speeds = {entry: job.result() for entry, job in jobs.items()}
    for batch in batches:
        for arch in arches:
            ours, peers = (
                speeds[arch, batch, "ours"],
                {s: speeds[arch, batch, s] for s in styles_for(arch)},
            )
            state, rows = (
                size * ours / bandwidth for size in bytes_a_position(samples, arch, batch)
            )
            listed = ", ".join(f"{style} {speed / 1e6:.1f}" for style, speed in peers.items())
            print(
                f"{arch}, batch {batch}: {ours / 1e6:.1f} M/s, {ours / max(peers.values()):.1f} x "
                f"PyTorch ({listed}); of the bandwidth, state {state:.0%}, with rows {rows:.0%}"
            )


def time_whole_jobs(shards, batch):
    """From Parquet files to the net's bytes, with the kernels already compiled."""
    settings = TrainSettings(Arch.parse("piece-256"), batch_size=batch)
    train(shards[:1], settings, device="cuda")
    for changes in ({"epochs": 1}, {"epochs": 8}, {"epochs": 32}, {"epochs": 8, "memory_mb": 256}):
        started = time.perf_counter()
        positions = train(shards, replace(settings, **changes), None, "cuda", CORES).positions
        speed = positions / (time.perf_counter() - started)
        print(f"whole job, piece-256, batch {batch}, {changes}: {speed / 1e6:.1f} M/s")


def pair_points(players, seed):
    seats, limits = [cached_searcher(p, n, 1) for n, p in enumerate(players)], (Limits(2000),) * 2
    board = random_opening(seed, 8)
    first, second = (
        play_game(*order, board, limits, Adjudication()) for order in (seats, seats[::-1])
    )
    return 2 + first.result - second.result


def compare_nets(shards, arch, pairs, pool):
    settings = TrainSettings(arch, epochs=3)
    gpu, again, cpu = (train(shards, settings, None, d, CORES) for d in ("cuda", "cuda", "cpu"))
    losses = gpu.validation_losses[-1], cpu.validation_losses[-1]
    players = net_player(gpu.net, "gpu"), net_player(cpu.net, "cpu")
    points = list(
        pool.map(pair_points, [players] * pairs, range(pairs), chunksize=pairs // CORES + 1)
    )
    result = estimate(np.bincount(points, minlength=5).tolist())
    print(
        f"{arch}: repeats exactly {gpu.checkpoint == again.checkpoint}; validation loss "
        f"{losses[0]:.6f} against the CPU's {losses[1]:.6f} ({losses[0] / losses[1] - 1:+.2%}); "
        f"{result.elo:+.1f} ± {result.elo_error:.1f} Elo in {2 * pairs} games at 2,000 nodes"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path)
    parser.add_argument("--positions", type=int, default=16_000_000)
    parser.add_argument("--arch", nargs="+", type=Arch.parse, default=[*map(Arch.parse, ARCHES)])
    parser.add_argument("--batch", nargs="+", type=int, default=[16384, 4096])
    parser.add_argument("--pairs", type=int, default=1500)
    options = parser.parse_args()
    device_named("cuda")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(CORES, SPAWN) as pool:
        if not options.data:
            count, player = options.positions // UNIT, trained_net("piece-64")
            list(pool.map(write_shard, [player] * count, range(count), [Path(folder)] * count))
        shards = find_shards(options.data or [Path(folder)])
        compare_speeds(shards, options.arch, options.batch)
        for batch in options.batch:
            time_whole_jobs(shards, batch)
        for arch in ("piece-256", "halfkp-256-32-32"):
            compare_nets(shards[:40], Arch.parse(arch), options.pairs, pool)


if __name__ == "__main__":
    main()
