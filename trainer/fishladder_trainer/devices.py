"""What the training loop asks of a device, and choosing one. Loads without numba."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from fishladder_engine.errors import FishladderError, InputError
from fishladder_engine.toolkit.records import Array
from fishladder_trainer.settings import TrainSettings

if TYPE_CHECKING:
    from fishladder_trainer.weights import Weights

Samples = Any  # Rows of `SAMPLE_WORDS` in a device's own memory, with a length.
NO_SHUFFLE = -1


@dataclass(frozen=True)
class Stretch:
    """`count` samples, from place `first` in the shuffle that `key` names."""

    samples: Samples
    key: int
    first: int
    count: int

    @property
    def mask(self) -> int:
        return (1 << (len(self.samples) - 1).bit_length()) - 1


class Device(Protocol):
    stretch_size: int  # Samples that take a fraction of a second.

    def place(self, samples: Array) -> Samples:
        """Move samples to the device. May be called from another thread."""

    def can_keep(self, samples: Samples) -> bool:
        """Whether there is room to hold on to these while others are streamed."""

    def fit(self, stretch: Stretch, rates: Array) -> float:
        """A step for each batch, with its row of `schedule.step_rates`. Returns the summed loss."""

    def measure(self, samples: Samples) -> float:
        """The summed loss, without learning."""

    def weights(self) -> Weights: ...

    def mean_gradient(self) -> Weights:
        """Adam's first moment."""


def device_named(name: str) -> Callable[[Weights, TrainSettings, int], Device]:
    """The class of a device that is ready for use, taking weights, settings and threads."""
    if name == "cpu":
        from fishladder_trainer.cpu.device import CpuDevice

        return CpuDevice
    if name != "cuda":
        raise InputError(f"the device is cpu or cuda, not {name!r}")
    if problem := cuda_problem():
        raise FishladderError(f"cannot train on a GPU: {problem}")
    from fishladder_trainer.cuda.device import CudaDevice

    return CudaDevice


def cuda_problem() -> str | None:
    """Why this process cannot train on a GPU, or None if it can."""
    from importlib.util import find_spec

    if not find_spec("numba_cuda"):
        return "the `cuda` extra is not installed (uv sync --extra cuda)"
    from fishladder_trainer.cuda.runtime import hardware_problem

    return hardware_problem()
