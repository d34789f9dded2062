"""The routes put together, and how errors become responses."""

from importlib import metadata

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from fishladder_engine.errors import FishladderError, InputError
from fishladder_services.web import analysis, generations, live, nets, orders, pages
from fishladder_services.web.access import Guard, Tokens
from fishladder_services.web.site import Site, problems
from fishladder_storage.ledger import NotFound

_MAX_BODY_BYTES = 65_536  # The upload of a net has its own limit.
_COMMON_PROBLEMS = {
    400: "The Host header or the body is not understood.",
    401: "A token is needed, as `Authorization: Bearer TOKEN`.",
    403: "The request came from another site, or its token may not do this.",
    404: "The run holds no such thing.",
    422: "The input is wrong.",
}


def make_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="fishladder",
        version=metadata.version("fishladder"),
        docs_url=None,  # FastAPI's own page loads its scripts from another host.
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=_MAX_BODY_BYTES,
        responses=problems(_COMMON_PROBLEMS),
    )
    app.state.site = site
    app.state.feed = live.SummaryFeed(site.folder)
    app.state.analyst = analysis.Analyst(site.folder)
    for module in (live, generations, nets, analysis, orders, pages):
        app.include_router(module.router)
    app.mount("/static", pages.static_files)
    app.add_exception_handler(FishladderError, _explain)
    app.add_exception_handler(RequestValidationError, _explain_validation)
    app.add_exception_handler(405, _list_methods)
    app.add_middleware(Guard, exposure=site.exposure, tokens=Tokens(site.folder))
    return app


async def _explain(request: Request, error: Exception) -> JSONResponse:
    status = 404 if isinstance(error, NotFound) else 422 if isinstance(error, InputError) else 500
    return _problem(status, str(error))


async def _explain_validation(request: Request, error: Exception) -> JSONResponse:
    """One line, like every other error, and without the input, which may be a token."""
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    return _problem(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")


async def _list_methods(request: Request, error: Exception) -> JSONResponse:
    """The router names only the methods of the first route with this path."""
    assert isinstance(error, HTTPException)
    allowed = {
        method.upper() for method in request.app.openapi()["paths"].get(request.url.path, ())
    }
    allowed.update((error.headers or {}).get("Allow", "GET").split(", "))
    return JSONResponse({"detail": error.detail}, 405, {"Allow": ", ".join(sorted(allowed))})


def _problem(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
