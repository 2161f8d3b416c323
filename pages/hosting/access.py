"""Who gets in, by a token as Jupyter has, and how a browser is known again."""

import hashlib
import hmac
import ipaddress
import re
import secrets
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEALTH_PATH = "/_stcore/health"  # answers "ok" and nothing more
COOKIE_SECONDS = 30 * 24 * 3600
BROWSER_COOKIE = "flavormix-browser"
REFUSAL = (
    "This flavormix server needs its token, which may have changed. Open the whole link that its "
    "host gave you, with ?token=... If you started it yourself, its terminal shows the token."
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


@dataclass
class RequireToken:
    """The link's token is traded for a cookie, so it does not travel on in shared links."""

    app: ASGIApp
    token: str
    port: int
    base_path: str
    trusts_local_names: bool
    """Another name may be a proxy's, or that of a web page which points it at loopback."""

    @property
    def _cookie(self) -> tuple[str, str]:
        value = hashlib.sha256(f"flavormix cookie {self.token}".encode()).hexdigest()
        return f"flavormix-{self.port}", value  # cookies do not tell ports apart

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (
            scope["type"] == "http" and scope["path"] == self.base_path + HEALTH_PATH
        ):
            return await self.app(scope, receive, send)
        request, (name, value) = HTTPConnection(scope), self._cookie
        in_link = _same(request.query_params.get("token", ""), self.token)
        if in_link and scope["type"] == "http":
            url = request.url.remove_query_params("token")
            # Relative, since a proxy may have stripped a prefix from the path.
            target = f"./{url.path.rpartition('/')[2]}" + f"?{url.query}" * bool(url.query)
            response = RedirectResponse(target, 303)
            return await _with_cookie(response, request, name, value)(scope, receive, send)
        is_local = self.trusts_local_names and _has_local_name(request)
        if in_link or is_local or _same(request.cookies.get(name, ""), value):
            return await self.app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await _refusal(request)(scope, receive, send)


@dataclass
class KnowBrowser:
    """A random value, by which a live class gives a lecturer or a student their place back."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _wants_page(request := HTTPConnection(scope)):
            return await self.app(scope, receive, send)
        value = request.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(24)
        cookie = _with_cookie(Response(), request, BROWSER_COOKIE, value).raw_headers[-1]

        async def with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], cookie]
            await send(message)

        return await self.app(scope, receive, with_cookie)


def _has_local_name(request: HTTPConnection) -> bool:
    name = re.sub(r":\d+$", "", request.headers.get("host", ""))
    return is_loopback(name.strip("[]"))


def _wants_page(request: HTTPConnection) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _with_cookie(response: Response, request: HTTPConnection, name: str, value: str) -> Response:
    is_secure = request.url.scheme == "https"
    response.set_cookie(name, value, COOKIE_SECONDS, httponly=True, secure=is_secure)
    return response


def _refusal(request: HTTPConnection) -> Response:
    if _wants_page(request):
        return HTMLResponse(REFUSAL_PAGE, 403)
    if "referer" in request.headers:
        # An open tab that reconnects blames any 403 on CORS, but shows the JSON of a 401.
        return JSONResponse(REFUSAL, 401)
    return PlainTextResponse(REFUSAL, 403)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
