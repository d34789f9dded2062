"""What a training job is told, and what it answers. Loads without numba."""

from collections.abc import Callable
from dataclasses import dataclass

from fishladder_engine.arch import Arch
from fishladder_engine.errors import FishladderError, InputError

BATCH_STEP, MAX_BATCH = 256, 32_768  # A larger batch could overflow the 32-bit gradient sums.
NO_ARCH = Arch("piece", 32)  # For jobs that read data as the trainer does, but fit no net.
_RANGES = {
    "epochs": (0.001, 100_000),
    "learning_rate": (0, 1),
    "batch_size": (BATCH_STEP, MAX_BATCH),
    "td_lambda": (0, 1),
    "result_weight": (0, 1),
    "wdl_weight": (0, 10),
    "weight_decay": (0, 1),
    "validation_share": (0, 0.5),
    "memory_mb": (1, 2**30),
    "seed": (0, 2**64),
}


class Diverged(FishladderError):
    """The loss or the weights stopped being numbers."""


@dataclass(frozen=True)
class TrainSettings:
    arch: Arch
    epochs: float = 8
    learning_rate: float = 0.004
    batch_size: int = 4096
    td_lambda: float = 0.8  # The weight of what happened later in the game, against the score.
    result_weight: float = 0.0  # The share of the bare result, blended in after that.
    wdl_weight: float = 0.02  # Of the win/draw/loss head's cross-entropy, where there is one.
    weight_decay: float = 0.01
    validation_share: float = 0.02
    memory_mb: int = 2048  # A window that needs more is streamed.
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                words = name.replace("_", " ")
                raise InputError(f"{words} must be from {low} to {high}, not {getattr(self, name)}")
        if self.batch_size % BATCH_STEP:
            raise InputError(f"batch size must be a multiple of {BATCH_STEP}")


@dataclass(frozen=True)
class Progress:
    share_done: float
    positions: int
    loss: float  # On the latest batches.


@dataclass(frozen=True)
class Epoch:
    number: int
    training_loss: float
    validation_loss: float | None
    checkpoint: Callable[[], bytes]


@dataclass(frozen=True)
class Trained:
    net: bytes
    checkpoint: bytes  # The float weights, to go on from.
    positions: int  # Seen, over all epochs.
    cpu_seconds: float
    training_losses: list[float]  # For each epoch.
    validation_losses: list[float]  # Empty if the data was too small for any game to be held out.
