"""Checking where a command will write, before it does the work."""

import os
from collections.abc import Iterable
from pathlib import Path

from fishladder_engine.errors import InputError


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(
                f"{path} is named twice: writing it would destroy an input or an output"
            )
        taken.add(path.resolve())
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file, and writing would replace it")
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InputError(f"cannot write {path}: {path.parent} is not a writable folder")
