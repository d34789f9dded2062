"""The CUDA driver: finding a GPU, naming its failures, compiling kernels and replaying launches."""

import hashlib
import inspect
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cuda.bindings import driver
from cuda.core._utils.cuda_utils import CUDAError, handle_return
from numba import cuda
from numba.cuda.core import config, errors
from numba.cuda.cudadrv.driver import CudaAPIError
from numba.cuda.cudadrv.error import CudaSupportError

from fishladder_engine.errors import FishladderError
from fishladder_engine.toolkit.jit import cache_folder

OLDEST_CAPABILITY, OLDEST_DRIVER = (7, 5), 13_000  # What CUDA 13 supports.
warnings.filterwarnings("ignore", ".*Grid size", errors.NumbaPerformanceWarning)


def hardware_problem() -> str | None:
    try:
        if not cuda.is_available() or not len(cuda.gpus):
            cause = str(cuda.cuda_error())
            return "there is no GPU" if "NO_DEVICE" in cause else "there is no NVIDIA driver"
        if handle_return(driver.cuDriverGetVersion()) < OLDEST_DRIVER:
            return "the NVIDIA driver is too old for CUDA 13 (it needs version 580 or later)"
        if cuda.get_current_device().compute_capability < OLDEST_CAPABILITY:
            return "the GPU is too old (it needs compute capability 7.5)"
    except (CudaAPIError, CUDAError, CudaSupportError) as error:
        return _describe(error)
    return None


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (CudaAPIError, CUDAError) as error:
        raise FishladderError(f"cannot train on a GPU: {_describe(error)}") from None


def _describe(error: Exception) -> str:
    if "OUT_OF_MEMORY" in str(error):
        return "it has too little free memory (a lower memory setting streams smaller loads)"
    return " ".join(str(error).split())


def free_bytes() -> int:
    return int(cuda.current_context().get_memory_info().free)


def kernel(function: Callable[..., None], threads: int) -> Any:
    """Compile on first launch, into the user's cache."""
    # Processes that add different variants to one of numba's folders at once can mix them up.
    constants = repr(inspect.getclosurevars(function).nonlocals).encode()
    folder = cache_folder("fishladder_trainer") / hashlib.sha256(constants).hexdigest()[:16]
    previous, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return cuda.jit(cache=True, fastmath=True, launch_bounds=threads)(function)
    finally:
        config.CACHE_DIR = previous


def recorded(stream: Any, launches: Callable[[], None]) -> Callable[[], None]:
    """Capture launches as a graph. From Python each would take longer than the kernel runs."""
    handle = driver.CUstream(int(stream))
    mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
    handle_return(driver.cuStreamBeginCapture(handle, mode))
    try:
        with cuda.defer_cleanup():  # Freeing memory is not allowed during a capture.
            launches()
    finally:
        graph = handle_return(driver.cuStreamEndCapture(handle))
    runnable = handle_return(driver.cuGraphInstantiate(graph, 0))
    handle_return(driver.cuGraphDestroy(graph))

    def replay() -> None:
        handle_return(driver.cuGraphLaunch(runnable, handle))

    weakref.finalize(replay, driver.cuGraphExecDestroy, runnable)
    return replay
