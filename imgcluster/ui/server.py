"""The server: on loopback only, and only for the page that knows its token."""

import logging
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterable, Sequence
from typing import Any

from werkzeug import Request, Response
from werkzeug.exceptions import Forbidden, HTTPException
from werkzeug.serving import make_server
from werkzeug.utils import redirect

from imgcluster.errors import ImgclusterError, OptionError
from imgcluster.ui.library import Library
from imgcluster.ui.routes import ROUTES, Routes, as_json

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise OptionError(f"--port {port}: {cause}; choose another, or leave it out") from None


class Server:
    """The token is the first part of every path. A cookie would go to this host's other ports."""

    def __init__(
        self, inputs: Sequence[str], output: str | None, force: bool = False, port: int = 0
    ) -> None:
        self._routes = Routes(Library(inputs, output), force)
        self._token = secrets.token_urlsafe(24)
        self._ticket: str | None = None
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # It would log the token.
        with _listener(port) as listener:
            port = listener.getsockname()[1]
            self._http = make_server(_LOOPBACK, port, self, threaded=True, fd=listener.fileno())
        self._origin = f"http://{_LOOPBACK}:{port}"
        self._hosts = {f"{name}:{port}" for name in (_LOOPBACK, "localhost")}
        self.address = f"{self._origin}/{self._token}/"

    def open_browser(self) -> None:
        """Other users can read a browser's command line, so it gets an address that works once."""
        self._ticket = secrets.token_urlsafe(24)
        address = f"{self._origin}/{self._ticket}/"
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    def serve(self) -> None:
        """Answer until Ctrl-C or `stop`."""
        try:
            self._http.serve_forever()
        finally:
            self._routes.close()

    def stop(self) -> None:
        self._http.shutdown()

    def _answer(self, request: Request) -> Response:
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in self._hosts or origin not in (None, f"http://{host}"):
            raise Forbidden("only the page itself may ask; use the address that was printed")
        token, slash, path = request.path[1:].partition("/")
        if self._ticket and _is_same(token, self._ticket):
            self._ticket = None
            return redirect(f"/{self._token}/")
        if not _is_same(token, self._token):
            raise Forbidden("the token is missing or old; use the address that was printed")
        if not slash:
            return redirect(f"/{self._token}/")
        endpoint, arguments = ROUTES.bind("").match(f"/{path}", request.method)
        answer = getattr(self._routes, endpoint)(request, **arguments)
        return answer if isinstance(answer, Response) else as_json(answer)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        try:
            response = self._answer(Request(environ))
        except HTTPException as error:
            response = as_json({"error": error.description}, error.code or 400)
        except ImgclusterError as error:
            response = as_json({"error": str(error)}, 422)
        except MemoryError:
            response = as_json({"error": "ran out of memory; scale the image down"}, 507)
        except Exception as error:
            message = f"unexpected {type(error).__name__}: {error}; please report this as a bug"
            response = as_json({"error": message}, 500)
        response.headers.update(_HEADERS)
        return response(environ, start_response)
