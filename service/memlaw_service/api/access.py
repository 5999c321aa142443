"""Who may call: the holders of keys, or without keys only programs on this machine."""

import hashlib
import ipaddress
from functools import lru_cache

from starlette.types import ASGIApp, Receive, Scope, Send

from memlaw_client.contract.problem import Problem
from memlaw_service.api.errors import problem_response

# Owns the jobs of a service that has no keys.
LOCAL_OWNER = "local"

DOCS_ASSETS = "/docs/assets"
PAGE_ASSETS = "/page"

_OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
_OPEN_FOLDERS = (f"{DOCS_ASSETS}/", f"{PAGE_ASSETS}/")

_NO_KEY = Problem.of(401, "unauthorized", "The key is missing or wrong.", "Send 'Authorization: Bearer <secret>'.")
_FOREIGN = Problem.of(
    403,
    "foreign_host",
    "Without keys, the service answers only at a loopback address, and not to other sites' pages.",
    "Call it at 127.0.0.1, or set MEMLAW_API_KEYS.",
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=64)
def _names_loopback(host_header: bytes) -> bool:
    text = host_header.decode("latin-1")
    host, _, port = text.rpartition(":")
    return is_loopback((host if port.isdigit() else text).removeprefix("[").removesuffix("]"))


class Access:
    """ASGI middleware that refuses a request, or notes its owner in the request's state."""

    def __init__(self, app: ASGIApp, owners_by_secret: dict[str, str]) -> None:
        self._app = app
        # Looking up a digest takes a time that says nothing about the secret.
        self._owners = {hashlib.sha256(secret.encode()).digest(): owner for secret, owner in owners_by_secret.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        if self._owners:
            scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
            owner = self._owners.get(hashlib.sha256(secret.strip()).digest()) if scheme.lower() == b"bearer" else None
            if not (owner or scope["path"] in _OPEN_PATHS or scope["path"].startswith(_OPEN_FOLDERS)):
                return await problem_response(_NO_KEY, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        else:
            # A web page can reach loopback, under its own name too if it rebinds that.
            owner, host = LOCAL_OWNER, headers.get(b"host", b"")
            own_origin = b"http://" + host
            if not _names_loopback(host) or headers.get(b"origin", own_origin) != own_origin:
                return await problem_response(_FOREIGN)(scope, receive, send)
        scope["state"]["owner"] = owner
        return await self._app(scope, receive, send)
