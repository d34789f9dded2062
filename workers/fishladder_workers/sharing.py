"""Values that many tasks need. A net in one reaches each node once, whatever else holds it."""

import io
import pickle
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import numpy as np

from fishladder_storage.files import sha256
from fishladder_workers.task import Ticket

_SMALLEST_NET_BYTES = 16_384
_MOST_BLOBS, _MOST_BYTES = 64, 200_000_000


@dataclass(frozen=True)
class Shared:
    ticket: Ticket
    blobs: dict[str, Any]  # Ray's references, by digest.


class BlobStore:
    """Ray keeps an object on every node that fetched it, for as long as we hold its reference."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[Any, int]] = OrderedDict()

    def share(self, value: object) -> Shared:
        blobs: dict[str, Any] = {}

        def add(data: bytes) -> str:
            digest = sha256(data)
            blobs[digest] = self._reference(digest, data)
            return digest

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: object) -> str | None:
                if isinstance(part, bytes) and len(part) >= _SMALLEST_NET_BYTES:
                    return add(part)
                return None

        Pickler(sink := io.BytesIO()).dump(value)
        return Shared(Ticket(add(sink.getvalue())), blobs)

    def _reference(self, digest: str, data: bytes) -> Any:
        import ray

        # As an array, which a worker maps where it would copy bytes.
        reference, _ = self._kept.pop(digest, None) or (ray.put(np.frombuffer(data, np.uint8)), 0)
        self._kept[digest] = reference, len(data)
        while len(self._kept) > _MOST_BLOBS or sum(n for _, n in self._kept.values()) > _MOST_BYTES:
            self._kept.popitem(last=False)
        return reference
