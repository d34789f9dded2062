"""Running fishladder as a user does, for the tests of the services."""

import json
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import fishladder_process
from fishladder_services.loop.request import Request
from fishladder_services.web.access import Exposure
from fishladder_services.web.server import listen, serving
from fishladder_storage.files import file_sha256
from fishladder_storage.run_folder import RunFolder
from waiting import wait_until

# Two seconds of games make a net that scores about 80% against a random one.
TINY = {
    "preset": "quick",
    "start": "random",
    "selfplay.nodes": 200,
    "selfplay.min_positions": 24_000,
    "selfplay.max_positions": 25_000,
    "selfplay.min_unit_positions": 4000,
    "selfplay.ahead": 0.4,
    "train.batch_size": 512,
    "train.td_lambda": 0.95,
    "gate.nodes": 100,
    "gate.max_pairs": 60,
    "gate.stored_pairs": 5,
    "rating.nodes": 100,
    "rating.pairs": 12,
}
_HUNG_SECONDS = 600

fishladder = partial(fishladder_process.fishladder, timeout=_HUNG_SECONDS)
status_of = partial(fishladder_process.report_of, "status", timeout=_HUNG_SECONDS)


def options(settings):
    return [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]


class Background:
    """A command that runs until the `with` block ends."""

    def __init__(self, *arguments, prefix=(), **keywords):
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        command = [*prefix, fishladder_process.FISHLADDER, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=self._log, stderr=self._log, **keywords)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.end()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    @property
    def url(self):
        return self.wait_for(r"Dashboard: (\S+)")[1]

    def wait_for(self, pattern):
        def found():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not has_ended, self.output
            return match

        return wait_until(found)

    def end(self, by=signal.SIGTERM):
        self.process.send_signal(by)
        return self.process.wait(60)


def new_run(path, settings=None):
    """A run that has begun but has done no work, made without starting Ray."""
    folder, request = RunFolder(path), Request(changes=settings or {})
    start = request.check(folder)
    with folder.locked():
        start.apply(folder, request)
    return folder


@contextmanager
def served(path, port=0, **exposure):
    """The URL of a server for `path`. It listens on loopback, whatever its rules are for."""
    with (
        listen("127.0.0.1", port) as listener,
        serving(RunFolder(path), Exposure(**exposure), listener),
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def bearer(token_file):
    return {"Authorization": f"Bearer {token_file.read_text().strip()}"}


def contents(folder, pattern="*"):
    files = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder): file_sha256(path) for path in files}
