"""A run at a URL. It has the methods of `Steering`, and fetches the status and nets."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from fishladder_engine.arch import MAX_NET_BYTES
from fishladder_engine.errors import FishladderError, InputError
from fishladder_storage.files import sha256

if TYPE_CHECKING:
    from httpx2 import Response

_TIMEOUT_SECONDS = 30
_NOT_MODIFIED = 304


class Unavailable(FishladderError):
    """No answer, no such net yet, or a broken download: a later try may work."""


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


class RemoteRun:
    def __init__(self, url: str) -> None:
        if not is_url(url):
            raise InputError(f"{url!r} is not a run's URL, such as http://127.0.0.1:8470")
        self._url = url.rstrip("/")

    def status(self) -> dict[str, Any]:
        return self._json("GET", "/api/status", "generations")

    def net(self, generation: int | None = None, have: str = "") -> bytes:
        """The champion's bytes, or a generation's. Empty if their hash is `have`."""
        path = "/nets/champion" if generation is None else f"/nets/generation/{generation}"
        headers = {"If-None-Match": f'"{have}"'} if have else {}
        with self._request("GET", path, headers) as response:
            if have and response.status_code == _NOT_MODIFIED:
                return b""
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_NET_BYTES:
                    raise FishladderError(f"{self._url}{path} is larger than any net")
        # A proxy that compresses marks the tag as weak.
        if sha256(bytes(data)) != response.headers.get("ETag", "").removeprefix("W/").strip('"'):
            raise Unavailable(f"what came from {self._url}{path} does not match its hash")
        return bytes(data)

    def pause(self) -> str:
        return self._order("pause")

    def resume(self) -> str:
        return self._order("resume")

    def stop(self) -> str:
        return self._order("stop")

    def submit(self, net: bytes, note: str = "") -> str:
        headers = {"Content-Type": "application/octet-stream"}
        return self._order("candidates", headers=headers, content=net, params={"note": note})

    def rollback(self, generation: int) -> str:
        return self._order("rollback", json={"generation": generation})

    def set(self, changes: Mapping[str, Any]) -> str:
        from fishladder_services.settings.resolve import checked_values

        return self._order("settings", json=checked_values(changes))

    def _order(self, name: str, **options: Any) -> str:
        return str(self._json("POST", f"/api/{name}", "message", **options)["message"])

    def _json(self, method: str, path: str, key: str, **options: Any) -> dict[str, Any]:
        with self._request(method, path, **options) as response, suppress(ValueError):
            response.read()
            if isinstance(answer := response.json(), dict) and key in answer:
                return answer
        raise FishladderError(f"{self._url} does not answer as a fishladder run does")

    @contextmanager
    def _request(
        self, method: str, path: str, headers: Mapping[str, str] = {}, **options: Any
    ) -> Iterator[Response]:
        import httpx2

        token = os.environ.get("FISHLADDER_TOKEN", "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError("FISHLADDER_TOKEN does not hold a token")
        headers = {**headers, **({"Authorization": f"Bearer {token}"} if token else {})}
        try:
            with httpx2.stream(
                method, self._url + path, headers=headers, timeout=_TIMEOUT_SECONDS, **options
            ) as response:
                if not response.is_success and response.status_code != _NOT_MODIFIED:
                    raise self._refusal(response)
                yield response
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
            raise InputError(f"{self._url!r} is not a URL: {error}") from error
        except httpx2.HTTPError as error:
            raise Unavailable(f"no answer from {self._url}: {error}") from error

    def _refusal(self, response: Response) -> FishladderError:
        code, detail = response.status_code, response.reason_phrase
        if response.is_redirect:
            return InputError(f"{self._url} has moved to {response.headers.get('Location')}")
        with suppress(ValueError, KeyError, TypeError):
            response.read()
            detail = response.json()["detail"]
        message = f"{self._url}: {detail} ({code})"
        if code == 401:
            return InputError(f"{message}; put the token in FISHLADDER_TOKEN")
        is_passing = (
            code >= 500 or code == 429 or (code == 404 and response.request.method == "GET")
        )
        return Unavailable(message) if is_passing else InputError(message)
