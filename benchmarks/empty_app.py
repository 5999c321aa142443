"""The most that FastAPI can serve: a route that does nothing."""

from fastapi import FastAPI

app = FastAPI()


@app.get("/healthz")
@app.post("/empty")
async def empty() -> dict[str, str]:
    return {}
