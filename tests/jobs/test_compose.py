"""The Compose file, as far as it can be tested without a container engine."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
import redis
import yaml

from memlaw_client import Client
from memlaw_service.settings import Settings
from tests.jobs.requests import gap_lines
from tests.processes import MEMLAW, ROOT, HttpProcess, Process, Redis, environment, find_tool, pretend_gpus, wait_until

SECRETS = {"MEMLAW_API_KEYS": "ann:ann-secret", "REDIS_PASSWORD": Redis.PASSWORD}


def compose_config(secrets):
    standalone = find_tool("docker-compose", required=False)
    command = [standalone] if standalone else ["docker", "compose"]
    command += ["--env-file", "/dev/null", "--profile", "gpu", "--profile", "training", "config"]
    return subprocess.run(command, cwd=ROOT, env=environment() | secrets, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    result = compose_config(SECRETS)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


@pytest.mark.parametrize("absent", SECRETS)
def test_there_is_no_default_secret(absent):
    result = compose_config(SECRETS | {absent: ""})
    assert result.returncode != 0 and absent in result.stderr


def test_every_setting_reaches_the_api_and_the_workers():
    not_shared = {"api_keys", "redis_url", "data_dir", "embedded_workers"}
    given = {f"MEMLAW_{name.upper()}": f"some-{name}" for name in Settings.model_fields.keys() - not_shared}
    services = yaml.safe_load(compose_config(SECRETS | given).stdout)["services"]
    for name in ("api", "worker", "training-worker", "gpu-worker"):
        assert services[name]["environment"].items() >= given.items()


def test_only_the_api_is_published_and_redis_is_on_a_volume(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "127.0.0.1" in str(services["api"]["ports"])
    assert "redis-data" in str(services["redis"]["volumes"])
    assert [name for name, service in services.items() if "profiles" in service] == ["gpu-worker", "training-worker"]
    assert "\nUSER memlaw\n" in (ROOT / "Dockerfile").read_text()


def test_the_same_commands_work_as_plain_processes(services, tmp_path):
    with (
        Redis(tmp_path, ["--appendonly", "no", "--appendfsync", "no", *services["redis"]["command"][1:]]) as store,
        ExitStack() as running,
    ):

        def start(kind, name):
            settings = dict(services[name]["environment"])
            settings["MEMLAW_REDIS_URL"] = settings["MEMLAW_REDIS_URL"].replace("redis:6379", f"127.0.0.1:{store.port}")
            if name == "gpu-worker":
                settings |= pretend_gpus(tmp_path) | {"CUDA_VISIBLE_DEVICES": "0"}
            command = [MEMLAW, *services[name]["command"][1:]]
            return running.enter_context(kind(command, tmp_path / f"{name}.log", environment() | settings))

        api, _, gpu_worker = start(HttpProcess, "api"), start(Process, "worker"), start(Process, "gpu-worker")
        assert all(row.response for row in Client(api.url, api_key="ann-secret").batch(gap_lines(50)))
        wait_until(lambda: "worker_ready" in gpu_worker.log.read_text())
        _, _, *check = services["api"]["healthcheck"]["test"]
        subprocess.run([sys.executable, *(part.replace(":8000", f":{api.port}") for part in check)], check=True)
        assert redis.Redis.from_url(store.url).config_get("append*").items() >= {
            ("appendonly", "yes"),
            ("appendfsync", "always"),
        }
