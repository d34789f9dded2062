"""The dashboard's pages. They are frames, which their scripts fill from the API.

Every page sits at the top level and every link is relative, so a proxy may add a path in front.
"""

import gzip
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import chess
import chess.svg
import jinja2
from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi import Path as PathParameter
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from fishladder_services.web.access import Tokens
from fishladder_services.web.analysis import MAX_NODES
from fishladder_services.web.site import ThisSite

_HERE = Path(__file__).parent
_PAGES = ("generation", "games", "play", "system", "steer", "login", "docs")
_LASTING = {"Cache-Control": "public, max-age=86400"}
_LOGIN_SECONDS = 30 * 86_400

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
static_files = StaticFiles(directory=_HERE / "static")
router = APIRouter(include_in_schema=False)


def _page(name: str) -> Callable[[ThisSite, Request], HTMLResponse]:
    def render(site: ThisSite, request: Request) -> HTMLResponse:
        needs_token = not (site.exposure.is_private or site.exposure.public)
        html = _templates.get_template(f"{name}.html").render(
            page=name, needs_token=needs_token, max_nodes=MAX_NODES, openapi=request.app.openapi
        )
        return HTMLResponse(html)

    return render


router.get("/")(_page("overview"))
for _name in _PAGES:
    router.get(f"/{_name}")(_page(_name))


@router.post("/login")
def log_in(site: ThisSite, token: Annotated[str, Body(embed=True)]) -> Response:
    tokens, response = Tokens(site.folder), Response(status_code=204)
    if not tokens.may_read(token.strip()):
        raise HTTPException(401, "That is not one of this run's tokens.")
    secure = (site.exposure.public_url or "").startswith("https://")
    response.set_cookie(*tokens.cookie(), _LOGIN_SECONDS, secure=secure, httponly=True)
    return response


@router.delete("/login")
def log_out(site: ThisSite) -> Response:
    response = Response(status_code=204)
    response.delete_cookie(Tokens(site.folder).cookie()[0])
    return response


@router.get("/static/plotly.js")
def plotly_script() -> Response:
    headers = _LASTING | {"Content-Encoding": "gzip"}
    return Response(_plotly_gzipped(), headers=headers, media_type="text/javascript")


@router.get("/static/pieces/{symbol}.svg")
def piece(symbol: Annotated[str, PathParameter(pattern="^[pnbrqkPNBRQK]$")]) -> Response:
    picture = chess.svg.piece(chess.Piece.from_symbol(symbol))
    return Response(picture, headers=_LASTING, media_type="image/svg+xml")


@cache
def _plotly_gzipped() -> bytes:
    """The browser script that Plotly's wheel carries. The package itself is never imported."""
    package = find_spec("plotly")
    assert package and package.origin
    script = Path(package.origin).parent / "package_data" / "plotly.min.js"
    return gzip.compress(script.read_bytes(), compresslevel=5)
