"""Lets in only the user who started the app, and only from its own page."""

import re
import secrets
from base64 import b64encode
from hashlib import sha256
from hmac import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD = "/upload"


def _headers(page: str) -> dict[str, str]:
    """The browser may load nothing from elsewhere, and run no script but the app's files and those of the bare page."""
    digests = (b64encode(sha256(own.encode()).digest()).decode() for own in re.findall("<script>(.*?)</script>", page))
    policy = ["default-src 'self'", "img-src 'self' data:", "style-src 'self' 'unsafe-inline'"]
    policy += ["script-src 'self' " + " ".join(f"'sha256-{own}'" for own in digests)]
    policy += [f"{what} 'none'" for what in ("frame-ancestors", "base-uri", "form-action")]
    return {
        "content-security-policy": "; ".join(policy),
        "referrer-policy": "same-origin",
        "x-content-type-options": "nosniff",
    }


def _is(given: str | None, token: str | None) -> bool:
    return bool(given and token and compare_digest(given.encode(errors="replace"), token.encode()))


class Guard:
    def __init__(self, app: ASGIApp, port: int, most_bytes: int, page: str) -> None:
        self.headers = _headers(page)
        self.app, self.most_bytes, self.token = app, most_bytes, secrets.token_hex(24)
        self.single_use: str | None = secrets.token_hex(24)  # for the browser's command line, which others can read
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self.cookie = f"t4sr-{port}"  # browsers keep cookies by host, whatever the port

    def _admits(self, token: str | None) -> bool:
        if is_first := _is(token, self.single_use):
            self.single_use = None
        return is_first or _is(token, self.token)

    def _refusal(self, request: HTTPConnection, has_token: bool) -> tuple[int, str] | None:
        host, origin, method = request.headers.get("host"), request.headers.get("origin"), request.scope.get("method")
        if host not in self.hosts:
            return 403, "This app answers only at the address that it printed."
        if origin != f"http://{host}" and (origin is not None or method != "GET"):
            return 403, "This app answers only its own page."
        if not (has_token or _is(request.cookies.get(self.cookie), self.token)):
            return 403, "Open the address that the app printed when it started, with its token."
        if method not in (None, "GET"):
            length = request.headers.get("content-length", "")
            if (method, request.scope["path"]) != ("POST", UPLOAD):
                return 405, "Only files can be sent."
            if not length.isdecimal() or int(length) > self.most_bytes or "transfer-encoding" in request.headers:
                return 413, f"The files are larger than the limit of {self.most_bytes >> 20} MiB."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        has_token = self._admits(request.query_params.get("token"))
        if refusal := self._refusal(request, has_token):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close"})
            return await PlainTextResponse(refusal[1], refusal[0])(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(self.headers)
                if has_token:
                    headers.append("set-cookie", f"{self.cookie}={self.token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        await self.app(scope, receive, with_headers)
