"""Steering over HTTP. `access.Guard` has checked the token before any of this runs."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from fishladder_engine.arch import MAX_NET_BYTES
from fishladder_engine.errors import InputError
from fishladder_services.settings.model import FIELDS, STEERABLE_OVER_HTTP, flatten
from fishladder_services.settings.schedule import settings_at
from fishladder_services.settings.stored import ordered_settings
from fishladder_services.steering import MAX_NOTE_LENGTH, Steering
from fishladder_services.web.site import MAX_NUMBER, ThisSite, problems

_NET_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

router = APIRouter(prefix="/api", tags=["steering"])
_writes = APIRouter(
    dependencies=[Security(HTTPBearer(auto_error=False))],
    responses=problems({413: "The body is too large."}),
)


@dataclass
class Receipt:
    message: str


@dataclass
class Setting:
    key: str
    value: bool | int | float | str | list[float]
    scheduled: bool  # The schedule changes it as the run grows, until it is set.
    description: str


@router.get("/settings")
def settings(site: ThisSite) -> list[Setting]:
    """The settings that can be changed over HTTP, with their values for the work to come."""
    with site.folder.ledger() as ledger:
        ordered, positions = ordered_settings(ledger), ledger.fact("planned_positions", 0)
    values = flatten(settings_at(ordered, positions).model_dump(mode="json"))
    scheduled = {key for stage in ordered.schedule for key in stage.changes}
    return [
        Setting(key, values[key], key in scheduled, FIELDS[key].description or "")
        for key in STEERABLE_OVER_HTTP
    ]


@_writes.post("/pause")
def pause(site: ThisSite) -> Receipt:
    """Start no more work until resumed. A pause outlasts a restart."""
    return Receipt(Steering(site.folder).pause())


@_writes.post("/resume")
def resume(site: ThisSite) -> Receipt:
    """End a pause."""
    return Receipt(Steering(site.folder).resume())


@_writes.post("/stop")
def stop(site: ThisSite) -> Receipt:
    """End the `run` command, and with it the server that it holds."""
    return Receipt(Steering(site.folder).stop())


@_writes.post("/candidates", max_body_size=MAX_NET_BYTES, openapi_extra={"requestBody": _NET_BODY})
async def submit(
    site: ThisSite, request: Request, note: Annotated[str, Query(max_length=MAX_NOTE_LENGTH)] = ""
) -> Receipt:
    """Put the net file in the body through the gate."""
    return Receipt(
        await run_in_threadpool(Steering(site.folder).submit, await request.body(), note)
    )


@_writes.post("/rollback")
def rollback(
    site: ThisSite, generation: Annotated[int, Body(embed=True, strict=True, ge=0, le=MAX_NUMBER)]
) -> Receipt:
    """Make an earlier champion the champion again: `{"generation": 3}`."""
    return Receipt(Steering(site.folder).rollback(generation))


@_writes.post("/settings")
def change_settings(site: ThisSite, changes: dict[str, Any]) -> Receipt:
    """Change settings for the work to come: `{"selfplay.nodes": 400}`."""
    changes = flatten(changes)
    for key in changes:
        if key not in STEERABLE_OVER_HTTP:
            raise InputError(f"{key!r} cannot be set over HTTP; GET /api/settings lists what can")
    return Receipt(Steering(site.folder).set(changes))


router.include_router(_writes)
