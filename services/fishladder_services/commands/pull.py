"""`pull`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from fishladder_engine.errors import InputError
from fishladder_services.commands.options import Json
from fishladder_services.terminal import log, print_result

_WATCH_SECONDS = 2.0


def pull(
    url: Annotated[str, typer.Argument(metavar="URL", help="Such as http://127.0.0.1:8470.")],
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("champion.safetensors"),
    generation: Annotated[
        int | None, typer.Option(min=0, help="This generation, not the champion.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep following promotions.")] = False,
    as_json: Json = False,
) -> None:
    """Download the champion, check its hash, and replace the file atomically."""
    from fishladder_services.remote import RemoteRun, Unavailable
    from fishladder_storage.files import file_sha256, sha256, write_atomically

    remote = RemoteRun(url)
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise InputError(f"--out {out}: name a file in a folder that exists")

    def fetch(have: str, quiet_if_same: bool) -> str:
        data = remote.net(generation, have)
        if data:
            write_atomically(out, data)
        digest = sha256(data) if data else have
        if data or not quiet_if_same:
            outcome = f"{len(data):,} bytes written" if data else "up to date"
            values = {"file": str(out), "sha256": digest, "downloaded": bool(data)}
            print_result(as_json, values, f"{out}: {outcome}, SHA-256 {digest}")
        return digest

    have = file_sha256(out) if out.exists() else ""
    if not watch:
        fetch(have, quiet_if_same=False)
        return
    trouble: str | None = ""
    with suppress(KeyboardInterrupt):
        while True:
            try:
                have, trouble = fetch(have, quiet_if_same=trouble is None), None
                if generation is not None:
                    return  # A generation's net never changes.
            except Unavailable as error:
                if str(error) != trouble:
                    log.info("Waiting: %s", trouble := str(error))
            time.sleep(_WATCH_SECONDS)
