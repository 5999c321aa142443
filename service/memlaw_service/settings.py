"""Settings, from MEMLAW_… environment variables."""

import re
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

_REDIS_URL = re.compile(r"rediss?://([^/?#@\[\]]*@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\d*)?(\?[^@]*)?")
PATH_PREFIX = re.compile(r"(/[\w.~@+-]+)*/?", re.ASCII)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEMLAW_", env_ignore_empty=True, hide_input_in_errors=True)

    api_keys: SecretStr = SecretStr("")
    redis_url: SecretStr | None = None
    redis_is_durable: bool = False
    data_dir: Path = platformdirs.user_data_path("memlaw", appauthor=False)
    path_prefix: str = ""
    embedded_workers: PositiveInt | None = None
    max_active_jobs: PositiveInt = 100
    max_stored_bytes: ByteSize = ByteSize(2 * 2**30)
    retention_days: PositiveFloat | None = None
    lease_seconds: Annotated[float, Field(ge=1)] = 15
    max_attempts: Annotated[int, Field(ge=2)] = 5
    time_limit_seconds: PositiveFloat = 600
    memory_limit: Annotated[ByteSize, Field(ge=2**29)] = ByteSize(4 * 2**30)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("api_keys")
    @classmethod
    def _check_keys(cls, keys: SecretStr) -> SecretStr:
        _owners_by_secret(keys)
        return keys

    @field_validator("redis_url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        # Libraries quote a malformed URL in their errors, password and all.
        if url is None:
            return None
        if not _REDIS_URL.fullmatch(url.get_secret_value()):
            raise ValueError("it must be redis://:password@host:port/0, with any of /?#@[] in the password escaped")
        import redis

        try:
            redis.ConnectionPool.from_url(url.get_secret_value()).make_connection()
        except (TypeError, ValueError, redis.RedisError):
            raise ValueError("its port, or an option after the ?, is not one that redis-py takes") from None
        return url

    @field_validator("path_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        if not PATH_PREFIX.fullmatch(prefix):
            raise ValueError("it must be a path such as /memlaw")
        return prefix

    @property
    def owners_by_secret(self) -> dict[str, str]:
        return _owners_by_secret(self.api_keys)


def _owners_by_secret(keys: SecretStr) -> dict[str, str]:
    owners: dict[str, str] = {}
    for position, entry in enumerate(keys.get_secret_value().replace(",", " ").split(), start=1):
        if not (match := re.fullmatch(r"([\w.@-]{1,64}):([!-~]+)", entry, re.ASCII)):
            raise ValueError(f"entry {position} is not of the form owner:secret")
        if owners.setdefault(match[2], match[1]) != match[1]:
            raise ValueError(f"entry {position} has the secret of another owner")
    return owners
