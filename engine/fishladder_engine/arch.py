"""ARCH: the shape of a net, written `FEATURES-WIDTH[-TAIL[-TAIL]][+bucketsN][+wdl]`."""

import re
from dataclasses import dataclass

from fishladder_engine.errors import InputError

MIN_WIDTH, MAX_WIDTH = 32, 1024
MAX_KING_BUCKETS, MAX_OUTPUT_BUCKETS = 16, 8
MAX_NET_BYTES = 90_000_000  # The largest architecture takes 84 MB.
TAIL_SIZES = (16, 32)
PLANES = 768  # 12 pieces on 64 squares
_SPELLING = re.compile(
    r"(piece|halfkp|king[1-9][0-9]?)-([0-9]{1,6})((?:-[0-9]{1,6}){0,2})"
    r"(\+wdl)?(?:\+buckets([0-9]{1,3}))?(?(4)|(\+wdl)?)"
)


@dataclass(frozen=True)
class Arch:
    features: str
    width: int
    tail: tuple[int, ...] = ()
    output_buckets: int = 1
    wdl: bool = False

    @classmethod
    def parse(cls, text: str) -> Arch:
        match = _SPELLING.fullmatch(text.strip().lower())
        if not match:
            raise InputError(
                f"{text!r} is not an architecture: write FEATURES-WIDTH[-TAIL[-TAIL]], "
                "such as piece-64, king16-512+buckets8 or halfkp-256-32-32"
            )
        features, width, tail, wdl_first, buckets, wdl_last = match.groups()
        sizes = tuple(int(size) for size in tail.split("-")[1:])
        return cls(features, int(width), sizes, int(buckets or 1), bool(wdl_first or wdl_last))

    def __post_init__(self) -> None:
        if self.width % MIN_WIDTH or not MIN_WIDTH <= self.width <= MAX_WIDTH:
            raise InputError(f"{self}: the width must be a multiple of 32, from 32 to {MAX_WIDTH}")
        if any(size not in TAIL_SIZES for size in self.tail):
            raise InputError(f"{self}: a tail layer has 16 or 32 units")
        if self.features != "halfkp" and self.king_buckets > MAX_KING_BUCKETS:
            raise InputError(f"{self}: there can be at most {MAX_KING_BUCKETS} king buckets")
        if not 1 <= self.output_buckets <= MAX_OUTPUT_BUCKETS:
            raise InputError(f"{self}: there can be 1 to {MAX_OUTPUT_BUCKETS} output buckets")

    def __str__(self) -> str:
        layers = "-".join(map(str, (self.features, self.width, *self.tail)))
        buckets = f"+buckets{self.output_buckets}" if self.output_buckets != 1 else ""
        return layers + buckets + ("+wdl" if self.wdl else "")

    @property
    def king_buckets(self) -> int:
        named = {"piece": 1, "halfkp": 64}
        return named.get(self.features) or int(self.features.removeprefix("king"))

    @property
    def planes(self) -> int:
        """Inputs in each king bucket. The kings come last, and are no inputs of HalfKP."""
        return PLANES - 128 if self.features == "halfkp" else PLANES

    @property
    def outputs(self) -> int:
        """The score, then the logits of loss, draw and win if there is such a head."""
        return 4 if self.wdl else 1

    @property
    def layers(self) -> list[tuple[int, int]]:
        """(outputs, inputs) of each dense layer. The last holds every output bucket."""
        sizes = [2 * self.width, *self.tail, self.output_buckets * self.outputs]
        return list(zip(sizes[1:], sizes, strict=False))
