"""What must be the same on every node, so that it does not matter which one does a task."""

import functools
import hashlib
from importlib import metadata, resources
from pathlib import Path

_WORKING_PACKAGES = "engine", "storage", "workers", "trainer", "services"


@functools.cache
def identity() -> dict[str, str]:
    """Loads the engine, and so compiles it on a machine that has not yet."""
    from fishladder_engine.bench import signature

    return {
        "fishladder version": metadata.version("fishladder"),
        "bench signature": str(signature()),
        "source digest": _source_digest(),
    }


def difference(theirs: dict[str, str]) -> str | None:
    for name, ours in identity().items():
        if theirs.get(name) != ours:
            return f"its {name} is {theirs.get(name)}, and the coordinator's is {ours}"
    return None


def _source_digest() -> str:
    """Commits between two releases share a version, and the signature says nothing of training."""
    digest = hashlib.sha256()
    for package in _WORKING_PACKAGES:
        for source in sorted(Path(str(resources.files(f"fishladder_{package}"))).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]
