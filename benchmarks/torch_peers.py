"""The same nets in PyTorch, written in each way that can be fastest.

They are spared work that ours does: their indices are ready-made and on the device, and they have
no shuffling, mirroring, quantisation or shared rows.
"""

import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from fishladder_engine.features import feature_plane, king_views, output_bucket
from fishladder_trainer import rules

STYLES = ("bag", "gather", "one-hot")
BATCHES = 8
MAX_ONE_HOT_INPUTS = 16_384


def styles_for(arch):
    return [s for s in STYLES if s != "one-hot" or input_count(arch) <= MAX_ONE_HOT_INPUTS]


def input_count(arch):
    return arch.king_buckets * arch.planes


def ready_made(samples, arch):
    """Rows [position, side, 32], where 0 is no piece; output buckets; and targets."""
    occupied = np.unpackbits(samples[:, :1].copy().view(np.uint8), axis=1, bitorder="little")
    squares = np.argsort(1 - occupied, axis=1, kind="stable")[:, :32]
    codes = samples[:, 1:3].copy().view(np.uint8)
    pieces = np.stack([codes & 15, codes >> 4], axis=2).reshape(-1, 32).astype(np.int64)
    counts, fields, sides = occupied.sum(axis=1, dtype=np.int64), samples[:, 3], []
    for seat in range(2):
        side = fields >> rules.TURN_BIT & 1 ^ seat
        view = king_views(arch)[rules.view_slot(fields, 0, side)][:, None]
        planes = feature_plane(pieces, squares, side[:, None], view & 63)
        is_input = (np.arange(32) < counts[:, None]) & (planes < arch.planes)
        sides.append(np.where(is_input, (view >> 6) * arch.planes + planes, 0))
    targets = (fields & rules.TARGET_ONE) / rules.TARGET_ONE
    buckets = output_bucket(counts, arch.output_buckets)
    return np.stack(sides, axis=1), buckets, targets.astype(np.float32)


class Peer(nn.Module):
    def __init__(self, arch, style):
        super().__init__()
        self.style, self.is_squared = style, not arch.tail
        self.table = nn.Parameter(0.05 * torch.randn(input_count(arch), arch.width))
        self.bias = nn.Parameter(torch.full((arch.width,), 0.2))
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for outputs, inputs in arch.layers)

    def forward(self, rows, buckets, targets):
        rows = rows.flatten(0, 1)
        if self.style == "bag":
            sums = functional.embedding_bag(rows, self.table, mode="sum", padding_idx=0)
        elif self.style == "gather":
            sums = functional.embedding(rows, self.table, padding_idx=0).sum(dim=1)
        else:
            one_hot = torch.zeros(
                len(rows), len(self.table), dtype=torch.bfloat16, device=rows.device
            )
            sums = one_hot.scatter_(1, rows, 1) @ self.table.bfloat16()
        units = (sums + self.bias).clamp(0, 1).view(len(targets), -1)
        units = units * units if self.is_squared else units
        with torch.autocast(rows.device.type, torch.bfloat16, enabled=rows.is_cuda):
            for layer in self.layers[:-1]:
                units = layer(units).clamp(0, 1)
        last = self.layers[-1]  # As a sum, this fuses with its neighbours; a product would not.
        if last.out_features == 1:
            logits = (units * last.weight).sum(dim=1) + last.bias
        else:
            logits = last(units.float()).gather(1, buckets[:, None])[:, 0]
        return (logits.sigmoid() - targets).square().mean()


def training_steps(samples, arch, style, batch, device, compiled=True):
    """A function that takes `BATCHES` steps. On a GPU they are captured as one CUDA graph."""
    model, on_gpu = Peer(arch, style).to(device), device == "cuda"
    loss_of = torch.compile(model) if compiled else model
    optimiser = torch.optim.AdamW(model.parameters(), 0.001, fused=True, capturable=on_gpu)
    chosen = samples[np.random.default_rng(0).integers(len(samples), size=BATCHES * batch)]
    columns = [torch.from_numpy(each).to(device).split(batch) for each in ready_made(chosen, arch)]

    def steps():
        for inputs in zip(*columns, strict=True):
            optimiser.zero_grad()
            loss_of(*inputs).backward()
            optimiser.step()

    if not on_gpu:
        steps()
        return steps
    with torch.cuda.stream(torch.cuda.Stream()):
        steps()
    torch.cuda.synchronize()
    if style == "bag":  # Its backward pass reads a size back from the GPU, which no graph can.
        return steps
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        steps()
    return lambda keep_alive=steps: graph.replay()


def copy_bandwidth():
    """Bytes a second, read plus written, of a large copy on the GPU."""
    source = torch.randn(2**29, device="cuda")
    target = source.clone()
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(20):
        target.copy_(source)
    torch.cuda.synchronize()
    return 20 * 2 * source.nbytes / (time.perf_counter() - started)
