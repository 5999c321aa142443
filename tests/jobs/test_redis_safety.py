"""Which Redis is trusted with jobs, and with the password."""

import json
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import quote

import httpx
import pytest
import redis
from kombu.exceptions import OperationalError

from memlaw_client import Client, ProblemError
from memlaw_service.jobs.leases import Leases
from memlaw_service.jobs.manager import JobManager
from memlaw_service.jobs.redis_store import RedisStore
from memlaw_service.settings import Settings
from memlaw_worker.broker import Broker
from tests.jobs.requests import gap_lines
from tests.processes import Redis, Service, Worker, free_port, run_memlaw


def test_no_job_is_taken_on_a_redis_that_could_lose_it(tmp_path):
    # As on a hosted server, the service cannot use CONFIG.
    with Redis(tmp_path, ["--rename-command", "CONFIG", "OWN"]) as store, Service(tmp_path, redis_url=store.url) as api:
        server = redis.Redis.from_url(store.url)
        for policy, appendonly, cause in [
            ("allkeys-lru", "yes", "allkeys-lru"),
            ("volatile-lru", "yes", None),
            ("noeviction", "no", "appendonly is off"),
        ]:
            server.execute_command("OWN", "SET", "maxmemory-policy", policy)
            server.execute_command("OWN", "SET", "appendonly", appendonly)
            submitted = httpx.post(f"{api.url}/v1/batches", json={"requests": gap_lines(1)})
            ready = httpx.get(f"{api.url}/readyz")
            assert (submitted.status_code, ready.status_code) == ((503, 503) if cause else (202, 200))
            for response in (submitted, ready) if cause else ():
                assert response.json()["code"] == "store_not_durable" and cause in response.json()["cause"]
        assert len(Client(api.url).jobs().jobs) == 1

        server.execute_command("ACL", "SETUSER", "default", "-info")
        assert "INFO" in httpx.get(f"{api.url}/readyz").json()["cause"]
        assert JobManager(RedisStore(store.url), Settings(redis_is_durable=True)).submit("ann", "plan", b"0", 0, None)


def test_every_way_of_reading_a_result_that_lacks_rows_is_an_error(tmp_path):
    with Redis(tmp_path) as running, Service(tmp_path, redis_url=running.url) as api, Client(api.url) as client:
        job, leases = client.submit_batch(gap_lines(1600)), Leases(RedisStore(running.url), Settings())
        while claim := leases.claim("analytic"):
            leases.commit(claim, claim.start, [(b'{"index":0}', None)] * len(claim.lines), release=True)
        redis.Redis.from_url(running.url).zpopmax(f"memlaw:chunks:{job.id}")

        with pytest.raises(ProblemError, match="missing from the store"):
            client.result(job)
        command = run_memlaw("batch", "--job", job.id, "--output", tmp_path / "rows.csv", url=api.url)
        assert command.returncode and "missing" in command.stderr and not (tmp_path / "rows.csv").exists()
        streamed, as_lines = [], {"Accept": "application/x-ndjson"}
        with (
            pytest.raises(httpx.RemoteProtocolError),
            httpx.stream("GET", f"{api.url}/v1/jobs/{job.id}/result", headers=as_lines) as response,
        ):
            streamed.extend(response.iter_lines())
        assert json.loads(streamed[-1])["error"]["code"] == "job_data_lost"


@pytest.fixture
def certificate(tmp_path):
    """Self-signed, for the name localhost alone."""
    files = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


@pytest.mark.parametrize(
    ("host", "is_trusted", "is_sent"),
    [("localhost", False, False), ("127.0.0.1", True, False), ("localhost", True, True)],
)
def test_celery_sends_the_password_only_to_a_server_that_it_has_verified(certificate, host, is_trusted, is_sent):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:

        def listen():
            with server, suppress(OSError), context.wrap_socket(server.accept()[0], server_side=True) as connection:
                return connection.recv(1000)
            return b""

        server.settimeout(30)
        url = f"rediss://:hush@{host}:{server.getsockname()[1]}" + is_trusted * f"?ssl_ca_certs={certificate[0]}"
        heard = pool.submit(listen)
        with pytest.raises(OperationalError):
            Broker(Settings(redis_url=url)).celery.connection().ensure_connection(max_retries=0)
        assert (b"hush" in heard.result()) == is_sent


def test_a_worker_reads_the_url_as_the_store_does(tmp_path, certificate, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    port, password = free_port(), "a;b+c%d"
    options = ["--tls-port", port, "--tls-cert-file", certificate[0], "--tls-key-file", certificate[1]]
    options += ["--tls-auth-clients", "no", "--user", "ann", "on", f">{password}", "~*", "&*", "+@all"]
    url = f"rediss://ann:{quote(password, safe=';+')}@localhost:{port}"
    url += f"?db=3&socket_timeout=5&health_check_interval=9&decode_responses=true&ssl_ca_certs={certificate[0]}"
    with (
        Redis(tmp_path, options) as store,
        Service(tmp_path, redis_url=url) as api,
        Worker(tmp_path / "worker.log", redis_url=url),
    ):
        assert Client(api.url).batch(gap_lines(1))[0].response
        assert list(redis.Redis.from_url(store.url).info("keyspace")) == ["db3"]


@pytest.mark.parametrize("ending", ["?no_such_option=1", "?socket_timeout=soon", "?ssl_ca_certs=x", ":99999"])
def test_a_url_that_cannot_work_is_refused_without_being_shown(ending):
    with pytest.raises(ValueError, match="redis-py takes") as refusal:
        Settings(redis_url=f"redis://:hush@127.0.0.1{ending}")
    assert "hush" not in str(refusal.value)
