"""The run as it is now: status, server-sent events, workers, the event log and metrics."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from fishladder_services.status import Status, Summary, Worker, read_status, read_summary
from fishladder_services.web.metrics import metrics_text
from fishladder_services.web.site import MAX_NUMBER, ThisSite
from fishladder_storage.records import Event
from fishladder_storage.run_folder import RunFolder

_FEED_SECONDS = 0.9

router = APIRouter(tags=["status"])


class SummaryFeed:
    """One reading of the ledger a second, however many are listening."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._lock = asyncio.Lock()
        self._text, self._read_at = "", -math.inf

    async def latest(self) -> str:
        async with self._lock:
            if time.monotonic() - self._read_at >= _FEED_SECONDS / 2:
                self._text = await run_in_threadpool(self._read)
                self._read_at = time.monotonic()
        return self._text

    def _read(self) -> str:
        with self._folder.ledger() as ledger:
            return json.dumps(read_summary(self._folder, ledger), default=vars)


@router.get("/api/status")
def status(site: ThisSite) -> Status:
    """What `fishladder status --json` prints."""
    with site.folder.ledger() as ledger:
        return read_status(site.folder, ledger)


@router.get("/api/summary")
def summary(site: ThisSite) -> Summary:
    """The status without its list of generations."""
    with site.folder.ledger() as ledger:
        return read_summary(site.folder, ledger)


@router.get("/api/events", response_class=EventSourceResponse)
async def events(site: ThisSite, request: Request) -> AsyncIterable[ServerSentEvent]:
    """Server-sent events: the summary as JSON, at once and then whenever it changes."""
    sent = None
    while not site.closing.is_set():
        if (text := await request.app.state.feed.latest()) != sent:
            yield ServerSentEvent(raw_data=(sent := text))
        # All listeners wake together, and so share one reading.
        await asyncio.sleep(_FEED_SECONDS - time.monotonic() % _FEED_SECONDS)


@router.get("/api/workers")
def workers(site: ThisSite) -> list[Worker]:
    """Each worker process of the latest call of `run`."""
    with site.folder.ledger() as ledger:
        return [Worker(**worker) for worker in ledger.fact("workers", [])]


@router.get("/api/log")
def event_log(
    site: ThisSite,
    before: Annotated[int, Query(ge=0, le=MAX_NUMBER, description="An event's id.")] = MAX_NUMBER,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Event]:
    """The event log, newest first."""
    with site.folder.ledger() as ledger:
        return ledger.all(Event, "WHERE id < ? ORDER BY id DESC LIMIT ?", before, limit)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(site: ThisSite) -> PlainTextResponse:
    """Prometheus metrics."""
    text = metrics_text(site.folder)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


@router.get("/healthz", response_class=PlainTextResponse)
async def health() -> str:
    """Answers `ok` while the server lives. Needs no token."""
    return "ok"
