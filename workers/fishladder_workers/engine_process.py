"""A child program that talks in lines, is read with deadlines, and never outlives us."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

_ERROR_OUTPUT_BYTES = 500
_LONGEST_LINE = 1 << 16
_QUIT_SECONDS = 0.2
# Kills a process group if its input closes with no line sent, as it does however we die. The
# work is a subshell's, because a dying Ray worker first kills its own children.
_WATCHDOG = ("/bin/sh", "-c", 'exec 3<&0; (read line <&3 || kill -s KILL -- "-$0") & wait')


class EngineProcess:
    """`send` and `read_line` raise TimeoutError at their deadline, and EOFError once it is dead.

    Deadlines are times of `time.monotonic`.
    """

    def __init__(self, command: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
        )
        watchdog = (*_WATCHDOG, str(self._process.pid))
        self._watchdog = subprocess.Popen(watchdog, stdin=pipe, process_group=0)
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input = self._process.stdin.fileno()
        self._output = self._process.stdout.fileno()
        self._errors = self._process.stderr.fileno()
        os.set_blocking(self._input, False)
        os.set_blocking(self._errors, False)
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._output, select.POLLIN)
        self._readable.register(self._errors, select.POLLIN)
        self._writable.register(self._input, select.POLLOUT)
        self._lines: list[bytes] = []  # Newest first.
        self._partial_line = b""
        self._error_tail = b""

    @property
    def error_output(self) -> str:
        return self._error_tail.decode(errors="replace").strip()

    def send(self, text: str, deadline: float) -> None:
        data = text.encode() + b"\n"
        while data:
            try:
                data = data[os.write(self._input, data) :]
            except BlockingIOError:
                self._writable.poll(_milliseconds_until(deadline))
            except BrokenPipeError:
                raise EOFError from None

    def read_line(self, deadline: float) -> str:
        while not self._lines:
            for descriptor, _ in self._readable.poll(_milliseconds_until(deadline)):
                if descriptor == self._output:
                    self._read_output()
                elif not self._read_errors():
                    self._readable.unregister(descriptor)
        return self._lines.pop().decode(errors="replace")

    def close(self) -> int:
        """Give it a moment to end by itself, then kill it and its children. Its exit status."""
        with self._watchdog, self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_QUIT_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._watchdog.communicate(b"\n")
            with suppress(BlockingIOError):
                self._read_errors()
        return self._process.returncode

    def _read_output(self) -> None:
        data = os.read(self._output, _LONGEST_LINE)
        if not data:
            raise EOFError
        *lines, rest = (self._partial_line + data).split(b"\n")
        self._lines, self._partial_line = lines[::-1], rest[:_LONGEST_LINE]

    def _read_errors(self) -> bool:
        data = os.read(self._errors, _LONGEST_LINE)
        self._error_tail = (self._error_tail + data)[-_ERROR_OUTPUT_BYTES:]
        return bool(data)


def _milliseconds_until(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return min(left, 3600) * 1000
