"""The HTTP server, on a thread of its own."""

import getpass
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from fishladder_engine.errors import InputError
from fishladder_services.terminal import log
from fishladder_services.web.access import Exposure
from fishladder_services.web.app import make_app
from fishladder_services.web.site import Site
from fishladder_storage.run_folder import RunFolder

_BACKLOG = 1024
_GRACE_SECONDS = 1


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything else is done, so that a busy port changes nothing."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {host}:{port}: {cause}; choose another --port or --host"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(
    folder: RunFolder, exposure: Exposure, listener: socket.socket
) -> Iterator[threading.Thread]:
    site = Site(folder, exposure)
    config = uvicorn.Config(
        make_app(site),
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    _announce(folder, exposure, listener.getsockname()[1])
    # While one connection stays open, SQLite keeps its side files for the requests' own.
    with folder.ledger():
        thread.start()
        try:
            yield thread
        finally:
            site.closing.set()
            server.should_exit = True
            thread.join(_GRACE_SECONDS + 0.5)


def _announce(folder: RunFolder, exposure: Exposure, port: int) -> None:
    host = socket.gethostname() if exposure.host in ("0.0.0.0", "::", "") else exposure.host
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    log.info("Dashboard: http://%s", address)
    if exposure.public_url:
        log.info("Through the proxy: %s", exposure.public_url)
    if exposure.is_private:
        user = str(os.getuid())
        with suppress(KeyError, OSError):  # A container's user may have no name.
            user = getpass.getuser()
        tunnel = f"ssh -N -L {port}:{address} {user}@{socket.gethostname()}"
        log.info("From another machine: %s", tunnel)
    elif exposure.public:
        log.info("Anyone who reaches it can look and pull. Steering needs %s.", folder.token)
    else:
        log.info("Log in with the token in %s.", folder.read_token)
