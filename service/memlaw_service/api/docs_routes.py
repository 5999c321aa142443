"""/openapi.json, which is built when it is first asked for, and /docs."""

import warnings
from functools import cache
from typing import Any

import anyio
from anyio import to_thread
from fastapi import FastAPI, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic.warnings import UnsupportedFieldAttributeWarning

from memlaw_client.contract.jobs import BATCHES, BatchRequest
from memlaw_client.contract.sweeps import SWEEPS
from memlaw_service.api.access import DOCS_ASSETS
from memlaw_service.api.bodies import JSON
from memlaw_service.operations.registry import HANDLERS

# Without an example, the page makes one up from every field, and those conflict.
_JOB_EXAMPLES: dict[str, dict[str, Any]] = {
    SWEEPS: {"preset": "quick"},
    BATCHES: {"requests": BatchRequest.model_fields["requests"].examples[0]},  # type: ignore[index]
}


def add_docs(app: FastAPI) -> None:
    """The page's links are all relative, so that it works behind any path prefix."""
    building = anyio.CapacityLimiter(1)

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi(request: Request) -> JSONResponse:
        # A copy that is saved as a file has nothing to be relative to, so only the page asks for that.
        server = "." if "relative" in request.query_params else request.scope["root_path"]
        servers = {"servers": [{"url": server}]} if server else {}
        return await to_thread.run_sync(lambda: JSONResponse(_document(app) | servers), limiter=building)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json?relative",
            title=f"{app.title} - Swagger UI",
            swagger_js_url=f".{DOCS_ASSETS}/swagger-ui-bundle.js",
            swagger_css_url=f".{DOCS_ASSETS}/swagger-ui.css",
            swagger_favicon_url=f".{DOCS_ASSETS}/favicon.png",
        )

    app.mount(DOCS_ASSETS, StaticFiles(packages=[("fastapi_offline", "static")]))


@cache
def _document(app: FastAPI) -> dict[str, Any]:
    # FastAPI silences this warning about its own aliases, but not for models that are built lazily, as ours are.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    schema = app.openapi()
    for name, example in (_JOB_EXAMPLES | {name: each.example for name, each in HANDLERS.items()}).items():
        schema["paths"][f"/v1/{name}"]["post"]["requestBody"]["content"][JSON]["example"] = example
    # The middleware checks keys, so FastAPI cannot know of them.
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}, {}]
    # FastAPI describes events in the terms of OpenAPI 3.2, which generators refuse in a 3.1 document.
    events = schema["paths"]["/v1/jobs/{job_id}/events"]["get"]["responses"]["200"]
    events["content"] = {"text/event-stream": {}}
    return schema
