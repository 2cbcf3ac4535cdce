"""Who may ask the page's server for what."""

import logging
import re
import socket
from functools import cache

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from daemon.page.keys import Keys, Role

log = logging.getLogger(__name__)

_LOOPBACK = r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"
# Not "null", which is the origin of a file, since any website can have it too.
_LOCAL_SKETCH = re.compile(rf"https?://{_LOOPBACK}")
_PAGES = ("/", "/sensor")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guard(keys: Keys) -> Middleware:
    """There are no cookies, so another site can borrow nothing but the browser's place on loopback."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_own_host(request):
            raise web.HTTPForbidden(text="Open this page by the address that the daemon printed.")
        role, origin = _role(request.path), request.headers.get("Origin")
        is_remote = is_shared(request) or any(
            name in request.headers for name in ("Forwarded", "X-Forwarded-For")
        )
        if role == "feed":
            is_remote |= bool(origin and not _LOCAL_SKETCH.fullmatch(origin))
        elif _is_foreign(request):
            raise web.HTTPForbidden(text="Another site may not use this page.")
        if role and is_remote and not keys.allows(token_of(request), role):
            if role == "feed":
                _say_once("a sketch was refused; serve it from localhost, or give it the page's feed token")
            raise web.HTTPUnauthorized(
                text="This needs a link with a valid token. The page on the daemon's own computer has them.",
                headers={"WWW-Authenticate": "Bearer"},
            )
        return await handler(request)

    return check


def is_shared(request: web.Request) -> bool:
    """Whether it came to the network's port. `request.secure` has been taken from what a client sent."""
    return request.get_extra_info("sslcontext") is not None or request.transport is None


def is_loopback_host(request: web.Request) -> bool:
    return bool(re.fullmatch(_LOOPBACK, request.headers.get("Host", "").lower()))


def token_of(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ") or request.query.get("token", "")


@cache
def _say_once(text: str) -> None:
    """A browser does not tell a script why its WebSocket failed."""
    log.warning("%s", text)


def _role(path: str) -> Role | None:
    """The scripts and styles are the same everywhere, and hold nothing of the installation."""
    if path.startswith("/static/"):
        return None
    if path in ("/sensor", "/api/sense", "/api/state"):
        return "sensor"
    return "feed" if path == "/feed" else "operator"


def _is_own_host(request: web.Request) -> bool:
    """A site can point a name of its own at this computer, and would then count as the same origin."""
    host = request.headers.get("Host", "").lower()
    if is_loopback_host(request):
        return True
    name, address = socket.gethostname().lower(), request.get_extra_info("sockname", [""])[0]
    return is_shared(request) and re.sub(r":\d+$", "", host) in (address, name, f"{name}.local")


def _is_foreign(request: web.Request) -> bool:
    own = f"http{'s' * is_shared(request)}://{request.headers['Host']}".lower()
    is_link = request.method == "GET" and request.path in _PAGES  # which shows the other site nothing
    is_embedded = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
    return request.headers.get("Origin", own).lower() != own or (is_embedded and not is_link)
