from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of reference data that lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return folder
