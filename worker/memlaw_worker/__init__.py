"""The processes that run jobs: Celery workers, or the children of `memlaw serve`."""
