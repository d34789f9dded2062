import shlex
from pathlib import Path

import pytest

from fishladder_services.cli import execute


@pytest.fixture(scope="session")
def shared_data():
    """The folder of reference data that lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return folder


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a fishladder command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command_line, status=0):
        assert execute(shlex.split(command_line)) == status
        return capsys.readouterr()

    return run
