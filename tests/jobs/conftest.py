import pytest
import redis

from memlaw_service.jobs.redis_store import RedisStore
from memlaw_service.jobs.sqlite_store import SqliteStore
from tests.processes import Redis


@pytest.fixture(scope="package")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return SqliteStore(tmp_path / "jobs.sqlite3")
    url = request.getfixturevalue("redis_server").url
    redis.Redis.from_url(url).flushall()
    return RedisStore(url)
