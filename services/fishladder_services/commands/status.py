"""`status`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fishladder_services.commands.options import Json

Target = Annotated[str, typer.Argument(metavar="DIR|URL", help="A run's folder or its URL.")]


def status(target: Target, as_json: Json = False) -> None:
    """Where a run stands."""
    from pydantic_core import to_json

    from fishladder_services.remote import RemoteRun, is_url
    from fishladder_services.status import read_status
    from fishladder_services.status_text import status_text
    from fishladder_storage.run_folder import RunFolder

    if is_url(target):
        text = json.dumps(RemoteRun(target).status())
    else:
        folder = RunFolder(Path(target))
        with folder.ledger() as ledger:
            text = to_json(read_status(folder, ledger)).decode()
    print(text if as_json else status_text(json.loads(text)))
