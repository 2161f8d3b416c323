"""A token in front of everything that the server offers, as Jupyter has."""

import hashlib
import hmac
import ipaddress

from starlette.requests import HTTPConnection
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.types import ASGIApp, Receive, Scope, Send

HEALTH_PATH = "/_stcore/health"  # answers "ok" and nothing more
COOKIE_SECONDS = 30 * 24 * 3600
REFUSAL = (
    "This flavormix server needs its token, which may have changed. Open the whole link that its "
    "host gave you, with ?token=..."
)
REFUSAL_PAGE = f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><title>flavormix</title>
<body style="font: 1.1rem/1.5 system-ui; max-width: 32rem; margin: 15vh auto; padding: 0 1rem">
<h1>flavormix</h1><p>{REFUSAL}</p>
<form><label>Or paste the token: <input name="token" style="font: inherit" required></label>
<button style="font: inherit">Open</button></form></body></html>"""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RequireToken:
    """The link's token is traded for a cookie, so it does not travel on in shared links."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, token
        self.cookie_name = f"flavormix-{port}"  # cookies do not tell ports apart
        self.cookie = hashlib.sha256(f"flavormix cookie {token}".encode()).hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (
            scope["type"] == "http" and scope["path"] == HEALTH_PATH
        ):
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        in_link = _same(request.query_params.get("token", ""), self.token)
        if in_link and scope["type"] == "http":
            return await self._admit(request)(scope, receive, send)
        if in_link or _same(request.cookies.get(self.cookie_name, ""), self.cookie):
            return await self.app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await _refusal(request)(scope, receive, send)

    def _admit(self, request: HTTPConnection) -> Response:
        url = request.url.remove_query_params("token")
        # One leading slash only: two would name another site.
        target = "/" + url.path.lstrip("/\\") + f"?{url.query}" * bool(url.query)
        response = RedirectResponse(target, 303)
        response.set_cookie(
            self.cookie_name,
            self.cookie,
            COOKIE_SECONDS,
            httponly=True,
            secure=url.scheme == "https",
        )
        return response


def _refusal(request: HTTPConnection) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(REFUSAL_PAGE, 403)
    if "referer" in request.headers:
        # An open tab that reconnects blames any 403 on CORS, but shows the JSON of a 401.
        return JSONResponse(REFUSAL, 401)
    return PlainTextResponse(REFUSAL, 403)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
