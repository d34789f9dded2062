"""Net downloads. A net's file is named by its hash and never changes, so no promotion can race."""

import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path as FilePath
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Path, Response
from fastapi.responses import FileResponse

from fishladder_engine.exports import export_net
from fishladder_services.web.site import Number, ThisSite
from fishladder_storage.files import file_sha256, sha256, write_atomically
from fishladder_storage.ledger import NotFound
from fishladder_storage.records import Generation
from fishladder_storage.run_folder import DamagedFile, RunFolder

_BYTES = "application/octet-stream"
_SUFFIXES = {"stockfish12": ".nnue", "bullet": ".bin"}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "The net file. `ETag` is its SHA-256.", "content": {_BYTES: {}}},
    206: {"description": "The part that `Range` asked for."},
    304: {"description": "`If-None-Match` names this net."},
    416: {"description": "`Range` lies outside the file."},
}
_reading = threading.Lock()

router = APIRouter(prefix="/nets", tags=["nets"], default_response_class=FileResponse)


@dataclass(frozen=True)
class Wish:
    have: Annotated[str, Header(alias="If-None-Match")] = ""
    format: Literal["fishladder", "stockfish12", "bullet"] = "fishladder"


Wished = Annotated[Wish, Depends()]


@router.get("/champion", responses=_ANSWERS)
def champion(site: ThisSite, wish: Wished) -> Response:
    """The champion's net. 404 until one is promoted."""
    with site.folder.ledger() as ledger:
        generation = ledger.champion()
    if generation.sha256 is None:
        raise NotFound(f"no net has been promoted yet: the champion is {generation.arch}")
    return _download(site.folder, generation, wish)


@router.get("/generation/{number}", responses=_ANSWERS)
def by_generation(site: ThisSite, number: Number, wish: Wished) -> Response:
    """Any generation's net, promoted or not."""
    with site.folder.ledger() as ledger:
        return _download(site.folder, ledger.generation(number), wish)


@router.get("/{sha256}", responses=_ANSWERS)
def by_hash(
    site: ThisSite, sha256: Annotated[str, Path(pattern="^[0-9a-fA-F]{64}$")], wish: Wished
) -> Response:
    """The net with this hash."""
    with site.folder.ledger() as ledger:
        generation = ledger.first(Generation, "WHERE sha256 = ?", sha256.lower())
    if generation is None:
        raise NotFound(f"the run has no net {sha256}")
    return _download(site.folder, generation, wish)


def _download(folder: RunFolder, generation: Generation, wish: Wish) -> Response:
    if generation.sha256 is None:
        raise NotFound(f"generation {generation.number} has no net file")
    path = folder.net(generation.sha256)
    with _reading:
        if not (path.exists() and _is_intact(path, path.stat().st_ctime_ns)):
            raise DamagedFile(path.relative_to(folder.root))
        if wish.format != "fishladder":
            path = _exported(path, wish.format)
    headers = {"ETag": f'"{path.stem}"', "X-Generation": str(generation.number)}
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in wish.have.split(",")}
    if tags & {path.stem, "*"}:
        return Response(status_code=304, headers=headers)
    name = f"generation-{generation.number}-{path.stem[:12]}{path.suffix}"
    return FileResponse(path, headers=headers, media_type=_BYTES, filename=name)


@lru_cache(maxsize=1024)
def _is_intact(path: FilePath, changed_at: int) -> bool:
    return file_sha256(path) == path.stem


@cache
def _exported(net: FilePath, format_name: str) -> FilePath:
    """A file too, so that ranges work and memory stays flat. The run's folder may be read-only."""
    data = export_net(net.read_bytes(), format_name)
    path = FilePath(_export_folder().name, f"{sha256(data)}{_SUFFIXES[format_name]}")
    write_atomically(path, data)
    return path


@cache
def _export_folder() -> TemporaryDirectory[str]:
    """Removed when the process ends."""
    return TemporaryDirectory(prefix="fishladder-exports-")
