"""Who plays: plain values that travel to workers, and load without numba."""

from dataclasses import dataclass, field

from fishladder_engine.arch import Arch


@dataclass(frozen=True)
class Player:
    """Our own engine with one evaluation."""

    name: str
    evaluation: str = "net"  # Or "material", "classic", or "recomputed": a net, not incremental.
    data: bytes = field(default=b"", repr=False)  # The net file, or the classic weights.
    arch: Arch | None = None
    margins: tuple[tuple[str, int], ...] = ()  # Overrides of the search's defaults.


@dataclass(frozen=True)
class OutsideEngine:
    """A program that speaks UCI."""

    name: str
    command: tuple[str, ...]
    options: tuple[tuple[str, str], ...] = ()


MATERIAL = Player("material", "material")
CLASSIC = Player("classic", "classic")
