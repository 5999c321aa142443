"""Which store the settings ask for."""

from memlaw_service.jobs.sqlite_store import SqliteStore
from memlaw_service.jobs.store import Store
from memlaw_service.settings import Settings


def open_store(settings: Settings) -> Store:
    if settings.redis_url:
        from memlaw_service.jobs.redis_store import RedisStore

        return RedisStore(settings.redis_url.get_secret_value())
    return SqliteStore(settings.data_dir / "jobs.sqlite3")
