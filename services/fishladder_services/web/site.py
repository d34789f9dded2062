"""What the routes share."""

import threading
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Path, Request

from fishladder_services.web.access import Exposure
from fishladder_storage.run_folder import RunFolder

MAX_NUMBER = 10**9


@dataclass(frozen=True)
class Site:
    folder: RunFolder
    exposure: Exposure
    closing: threading.Event = field(default_factory=threading.Event)


@dataclass
class Problem:
    detail: str


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def problems(descriptions: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    """Error responses, for the OpenAPI description."""
    return {code: {"model": Problem, "description": text} for code, text in descriptions.items()}


ThisSite = Annotated[Site, Depends(_site)]
Number = Annotated[int, Path(ge=0, le=MAX_NUMBER)]
