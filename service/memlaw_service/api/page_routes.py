"""The web page: static files, with no build step."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from memlaw_service.api.access import PAGE_ASSETS

_FOLDER = Path(__file__).with_name("page")
# The page's links are relative, so behind a proxy at /memlaw it must be opened as /memlaw/.
_ADD_SLASH = 'if (!location.pathname.endsWith("/")) location.pathname += "/";'
_DIGEST = base64.b64encode(hashlib.sha256(_ADD_SLASH.encode()).digest()).decode()
# Inline styles are for the pictures, which are SVG.
_POLICY = (
    f"default-src 'self'; script-src 'self' 'sha256-{_DIGEST}'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'"
)


class _Assets(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        # After an upgrade, a browser must not mix old modules with new ones.
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_page(app: FastAPI, *, needs_key: bool) -> None:
    page = (_FOLDER / "index.html").read_text(encoding="utf-8")
    page = page.replace("<link", f"<script>{_ADD_SLASH}</script>\n  <link", 1)
    page = page.replace('id="key-form" hidden', 'id="key-form"') if needs_key else page

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"})

    app.mount(PAGE_ASSETS, _Assets(directory=_FOLDER))
