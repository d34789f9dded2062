"""Run the GPU kernels in numba's simulator against the CPU's: `cuda_simulation.py ARCH`.

The simulator has no inline assembly, shuffles or graphs, so plain Python stands in for `lanes` and
`runtime`. Each simulated thread is a real one, so blocks and batches are made small.
"""

import contextlib
import os
import sys
from types import SimpleNamespace

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import numpy as np
from numba import cuda
from numba.cuda.simulator import api, kernel, kernelapi

import training_data
from fishladder_engine.arch import Arch

BATCH, exchanged = 16, {}


def load_four(array, index):
    assert index % 4 == 0
    return tuple(array[index + n].item() for n in range(4))


def store_four(array, index, *words):
    assert index % 4 == 0
    for n, word in enumerate(words):
        array[index + n] = word


def sync_group():
    kernel._get_kernel_context().syncthreads()


def group_sum(value, lanes):
    thread = kernel._get_kernel_context().threadIdx.x
    exchanged[thread] = value
    sync_group()
    total = sum(exchanged[thread - thread % lanes + lane] for lane in range(lanes))
    sync_group()
    return total


sys.modules["fishladder_trainer.cuda.lanes"] = SimpleNamespace(
    device_function=lambda function: function,  # Wrapped, each call would queue for a lock.
    nearest=lambda value: int(np.rint(value)),
    **{f.__name__: f for f in (load_four, store_four, sync_group, group_sum)},
)
sys.modules["fishladder_trainer.cuda.runtime"] = SimpleNamespace(
    kernel=lambda function, threads: cuda.jit(function),
    recorded=lambda stream, launches: launches,
    plain_errors=contextlib.contextmanager(lambda: (yield)),
    free_bytes=None,
)
# The simulator's own take no account of the sign bit, which is square h8.
kernelapi.FakeCUDAModule.popc = lambda _, bits: (int(bits) % 2**64).bit_count()
kernelapi.FakeCUDAModule.ffs = lambda _, bits: (int(bits) & -int(bits)).bit_length()
cuda.event = lambda timing: api.Event()

from fishladder_trainer.cuda import geometry  # noqa: E402

geometry.BLOCK = geometry.TILE = 16
geometry.MAX_SLOTS, geometry.BUSY_BLOCKS, geometry.STAGED = 2, 4, 400

from fishladder_trainer.cuda import device  # noqa: E402

device.MAX_THREADS = 16
training_data.assert_agrees_with_cpu(device.CudaDevice, Arch.parse(sys.argv[1]), BATCH, BATCH - 3)
print("agrees")
