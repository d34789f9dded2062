"""A task's life on its worker: its shared arguments come in, and its outcome goes back."""

import io
import os
import pickle
import socket
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fishladder_engine.errors import FishladderError

_VALUES_KEPT = 4
_unpacked: OrderedDict[str, Any] = OrderedDict()


@dataclass(frozen=True)
class Ticket:
    """Stands for a shared value: the digest of its pickle, which is one of the task's blobs."""

    digest: str


@dataclass(frozen=True)
class Outcome:
    value: Any
    error: FishladderError | None
    worker: str
    cpu_seconds: float = 0.0
    seconds: float = 0.0
    may_pass: bool = False  # The error was not foreseen, so another try may go better.


def work(function: Callable[..., Any], args: Sequence[Any], /, **blobs: Any) -> Outcome:
    """An error travels as a value, so that it arrives with the worker's name."""
    cpu_start, start = _cpu_seconds(), time.monotonic()
    value, failure, may_pass = None, None, False
    try:
        value = function(*(_unpack(arg, blobs) if isinstance(arg, Ticket) else arg for arg in args))
    except FishladderError as error:
        failure = error
    except Exception as error:
        failure = FishladderError(f"a worker failed with {type(error).__name__}: {error}")
        may_pass = True
    worker = f"{socket.gethostname()}/{os.getpid()}"
    spent = _cpu_seconds() - cpu_start, time.monotonic() - start
    return Outcome(value, failure, worker, *spent, may_pass)


def _unpack(ticket: Ticket, blobs: Mapping[str, Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, digest: str) -> bytes:
            return bytes(blobs[digest])

    if ticket.digest not in _unpacked:
        _unpacked[ticket.digest] = Unpickler(io.BytesIO(blobs[ticket.digest])).load()
        if len(_unpacked) > _VALUES_KEPT:
            _unpacked.popitem(last=False)
    _unpacked.move_to_end(ticket.digest)
    return _unpacked[ticket.digest]


def _cpu_seconds() -> float:
    """Of this process and of its children that have ended, such as outside engines."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
