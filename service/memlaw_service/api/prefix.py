"""The start of the path that a proxy has stripped, which the service's own links must have again."""

from starlette.types import ASGIApp, Receive, Scope, Send

from memlaw_service.settings import PATH_PREFIX


class Prefix:
    """ASGI middleware that makes it the request's `root_path`. The header is ignored if the setting is given."""

    def __init__(self, app: ASGIApp, setting: str) -> None:
        self._app, self._setting = app, setting

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (prefix := self._setting or _forwarded(scope)):
            scope["root_path"] = prefix = prefix.rstrip("/")
            scope["path"] = prefix + scope["path"]
        await self._app(scope, receive, send)


def _forwarded(scope: Scope) -> str:
    """Only a plain path is taken, so that no link can lead to another host."""
    for name, value in scope["headers"]:
        if name == b"x-forwarded-prefix" and PATH_PREFIX.fullmatch(prefix := str(value, "latin-1")):
            return prefix
    return ""
