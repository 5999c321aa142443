"""`memlaw serve`"""


def serve(*, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Start the HTTP service.

    Parameters
    ----------
    host
        The address to listen on.
    port
        The port to listen on.
    """
    import uvicorn

    from memlaw_service.api.app import create_app

    uvicorn.run(create_app(), host=host, port=port, access_log=False)
