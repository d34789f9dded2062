"""Compile every GPU kernel of an architecture to PTX, which needs no GPU."""

from types import SimpleNamespace
from unittest import mock

from numba import cuda, float32, int32, int64

from fishladder_trainer.cuda.device import Kernels
from fishladder_trainer.cuda.geometry import geometry_of

I32, I64, F32 = int32[::1], int64[::1], float32[::1]
HOPPER = SimpleNamespace(compute_capability=(9, 0))
SIGNATURES = {
    "draw": (I64, int64, int64, int64, int64, I32, F32, int64, F32, I32, I64, I32, I32),
    "sort": (I32, I64, I32, I32, I32, I32, I32, I32),
    "propagate": (int64, I32, I64, I32, I32, F32, float32, I32, F32, I32, F32),
    "sum_rows": (int64, I32, I32, I32, I32, I32),
    "sum_dense": (int64, I32, I32, I32, F32, I64),
    "update_own_rows": (int64, I32, F32, I32, I32, F32, I32),
    "update_shared_rows": (int64, I32, F32, I32, I32, F32, I32),
    "merge_rows": (int64, I32, I32, I32),
    "update_dense": (int64, I32, F32, F32, F32, I32, I64, F32, F32),
}


def compile_kernels(arch, batch=16384):
    kernels = Kernels(geometry_of(arch, batch), 1024)
    for name, signature in SIGNATURES.items():
        function = getattr(kernels, name).py_func
        # numba asks the driver which GPU to compile device functions for.
        with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=HOPPER):
            yield name, cuda.compile_ptx(function, signature, cc=(9, 0), fastmath=True)[0]
