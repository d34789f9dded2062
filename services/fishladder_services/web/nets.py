"""Net downloads. A net's file is named by its hash and never changes, so no promotion can race."""

import threading
from functools import lru_cache
from pathlib import Path as FilePath
from typing import Annotated, Any

from fastapi import APIRouter, Header, Path, Response
from fastapi.responses import FileResponse

from fishladder_services.web.site import Number, ThisSite
from fishladder_storage.files import file_sha256
from fishladder_storage.ledger import NotFound
from fishladder_storage.records import Generation
from fishladder_storage.run_folder import DamagedFile, RunFolder

_BYTES = "application/octet-stream"
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "The net file. `ETag` is its SHA-256.", "content": {_BYTES: {}}},
    206: {"description": "The part that `Range` asked for."},
    304: {"description": "`If-None-Match` names this net."},
    416: {"description": "`Range` lies outside the file."},
}
_hashing = threading.Lock()

router = APIRouter(prefix="/nets", tags=["nets"], default_response_class=FileResponse)
Have = Annotated[str, Header(alias="If-None-Match")]


class _NetResponse(FileResponse):
    chunk_size = 256 * 1024


@router.get("/champion", responses=_ANSWERS)
def champion(site: ThisSite, have: Have = "") -> Response:
    """The champion's net. 404 until one is promoted."""
    with site.folder.ledger() as ledger:
        generation = ledger.champion()
    if generation.sha256 is None:
        raise NotFound(f"no net has been promoted yet: the champion is {generation.arch}")
    return _download(site.folder, generation, have)


@router.get("/generation/{number}", responses=_ANSWERS)
def by_generation(site: ThisSite, number: Number, have: Have = "") -> Response:
    """Any generation's net, promoted or not."""
    with site.folder.ledger() as ledger:
        return _download(site.folder, ledger.generation(number), have)


@router.get("/{sha256}", responses=_ANSWERS)
def by_hash(
    site: ThisSite, sha256: Annotated[str, Path(pattern="^[0-9a-fA-F]{64}$")], have: Have = ""
) -> Response:
    """The net with this hash."""
    with site.folder.ledger() as ledger:
        generation = ledger.first(Generation, "WHERE sha256 = ?", sha256.lower())
    if generation is None:
        raise NotFound(f"the run has no net {sha256}")
    return _download(site.folder, generation, have)


def _download(folder: RunFolder, generation: Generation, have: str) -> Response:
    if generation.sha256 is None:
        raise NotFound(f"generation {generation.number} has no net file")
    headers = {"ETag": f'"{generation.sha256}"', "X-Generation": str(generation.number)}
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in have.split(",")}
    if tags & {generation.sha256, "*"}:
        return Response(status_code=304, headers=headers)
    path = folder.net(generation.sha256)
    with _hashing:
        if not (path.exists() and _is_intact(path, path.stat().st_ctime_ns)):
            raise DamagedFile(path.relative_to(folder.root))
    name = f"generation-{generation.number}-{generation.sha256[:12]}.safetensors"
    return _NetResponse(path, headers=headers, media_type=_BYTES, filename=name)


@lru_cache(maxsize=1024)
def _is_intact(path: FilePath, changed_at: int) -> bool:
    return file_sha256(path) == path.stem
