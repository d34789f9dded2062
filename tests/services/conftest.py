import shutil

import pytest

from fishladder_services.cli import execute
from running import TINY, fishladder, options


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """Three generations, made through the command line. Tests that write take `run_copy`."""
    folder = tmp_path_factory.mktemp("runs") / "tiny"
    anchors = {"rating.anchors": ["material"], "rating.anchor_every": 1}
    anchors |= {"rating.anchor_pairs": 2, "rating.anchor_movetime_ms": 1}
    fishladder(
        "run", folder, *options(TINY | anchors), "--generations=3", "--workers=2", "--port=0"
    )
    return folder


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "copy")


@pytest.fixture
def refused(capsys):
    """Run a command line that must fail with one line, and return that line."""

    def run(*arguments, status=2):
        capsys.readouterr()
        assert execute([str(argument) for argument in arguments]) == status
        out, error = capsys.readouterr()
        assert out == ""
        (line,) = error.splitlines()
        return line

    return run
