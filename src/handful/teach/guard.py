"""Lets in only the page itself, opened at the address that was printed."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 1_000_000  # bytes

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the secret
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Guard:
    """ASGI middleware. Every path starts with the secret, which is the app's root path.

    A cookie would not do, as a browser sends it to every port of the host.
    """

    app: ASGIApp
    secret: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] != "http":
            return
        app = self._refusal(scope) or self.app
        await app({**scope, "root_path": f"/{self.secret}"}, receive, with_headers)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Another name may have been pointed at this machine, by a site that wants to read the page.
        if host.removesuffix(f":{self.port}") not in ("127.0.0.1", "localhost"):
            return PlainTextResponse("Open this page as 127.0.0.1 or localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Other sites may not use this page.", 403)
        given = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), self.secret.encode()):
            return PlainTextResponse("Open the whole address that `handful teach` printed.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            return PlainTextResponse(f"Send at most {MAX_BODY:,} bytes, and state how many.", 413)
        return None
