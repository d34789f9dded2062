"""Who may read and who may steer. Every request passes here before its body is read."""

import hmac
import ipaddress
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fishladder_engine.errors import InputError
from fishladder_storage.files import sha256
from fishladder_storage.run_folder import RunFolder

_SECURITY_HEADERS = {
    # Plotly writes inline styles. No inline script ever runs.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_OPEN_PATHS = ("/healthz", "/login")  # And the static files: none tells anything of the run.


@dataclass(frozen=True)
class Exposure:
    """How far the operator has opened the server."""

    host: str = "127.0.0.1"
    public_url: str | None = None
    public: bool = False

    def __post_init__(self) -> None:
        if self.public_url is not None and not (
            self.public_url.startswith(("http://", "https://")) and _host_of(self.public_url)
        ):
            raise InputError(f"--public-url {self.public_url!r}: write it as https://HOST[/PATH]")

    @property
    def is_private(self) -> bool:
        return _is_loopback(self.host) and not self.public_url

    def knows_host(self, name: str) -> bool:
        """A foreign name that resolves to us is how a web page reaches a private server."""
        if _is_loopback(name) or name == _host_of(self.public_url or "") != "":
            return True
        if _is_loopback(self.host):
            return False
        return name in (self.host.lower(), socket.gethostname().lower()) or bool(_address(name))


class Tokens:
    """Read from their files each time, so that a replaced token takes effect at once."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def may_steer(self, offered: str) -> bool:
        return _matches(offered, self._folder.token)

    def may_read(self, offered: str) -> bool:
        return _matches(offered, self._folder.read_token) or self.may_steer(offered)

    def cookie(self) -> tuple[str, str]:
        """A browser keeps only the token that reads. Runs on one host get different names."""
        token = _token_in(self._folder.read_token)
        return f"fishladder-{sha256(token.encode())[:8]}", token


class Guard:
    def __init__(self, app: ASGIApp, exposure: Exposure, tokens: Tokens) -> None:
        self._app, self._exposure, self._tokens = app, exposure, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                headers.setdefault("Cache-Control", "private, no-cache")
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        path, writes = request.scope["path"], request.method not in ("GET", "HEAD")
        if not self._exposure.knows_host(_host_of(f"//{request.headers.get('host', '')}")):
            return _refuse(400, "unknown Host: pass the name that you use as --public-url")
        if self._is_cross_site(request, writes):
            return _refuse(403, "requests from other sites are refused")
        if path in _OPEN_PATHS or path.startswith("/static/"):
            return None
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        offered = offered.strip() if scheme.lower() == "bearer" else ""
        if writes:
            if self._tokens.may_steer(offered):
                return None
            if self._tokens.may_read(offered):
                return _refuse(403, "this token only reads; steering needs the file `token`")
            return _refuse(401, "steering needs the run's token")
        if self._reading_is_open(request) or self._tokens.may_read(
            offered or request.cookies.get(self._tokens.cookie()[0], "")
        ):
            return None
        if "text/html" in request.headers.get("accept", "") and path.count("/") == 1:
            return RedirectResponse("login", 303)
        return _refuse(401, "reading needs one of the run's tokens")

    def _reading_is_open(self, request: Request) -> bool:
        """A proxy that nobody told us of still gives itself away by its headers."""
        proxied = any(header in request.headers for header in _PROXY_HEADERS)
        return self._exposure.public or (self._exposure.is_private and not proxied)

    def _is_cross_site(self, request: Request, writes: bool) -> bool:
        """Following a link to here is the one thing that another site may make a browser do."""
        headers = request.headers
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return writes or headers.get("sec-fetch-dest") != "document"
        ours = headers.get("host"), urlsplit(self._exposure.public_url or "").netloc or None
        origin = headers.get("origin")
        return writes and origin is not None and origin.partition("://")[2] not in ours


def _refuse(status: int, detail: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, headers)


def _matches(offered: str, path: Path) -> bool:
    token = _token_in(path)
    return bool(token) and hmac.compare_digest(offered.encode(errors="replace"), token.encode())


def _token_in(path: Path) -> str:
    """Empty, which nothing matches, in a copy of the run that came without it."""
    with suppress(OSError):
        return path.read_text().strip()
    return ""


def _host_of(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name)
    return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"
