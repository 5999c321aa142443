"""What proxies and HTTP libraries expect: a path prefix, compressed bodies, and Allow."""

import gzip
import json
import threading
import zlib
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin

import httpx
import pytest
from playwright.sync_api import expect

import memlaw
from memlaw_client import Client, Fractional
from memlaw_service.api.bodies import LARGEST_BODY
from tests.browser import chromium
from tests.jobs.requests import LAW, gap_lines
from tests.processes import Service

GAP = {"law": LAW, "context": 5}
BODY = json.dumps(GAP).encode()


@pytest.fixture
def proxy(service):
    """Serves the service under /memlaw, and nothing else. It says so only in the headers that are `added`."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith("/memlaw"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream = HTTPConnection("127.0.0.1", service.port)
            path = self.path.removeprefix("/memlaw") or "/"
            upstream.request(self.command, path, body, dict(self.headers) | server.added)
            response = upstream.getresponse()
            self.send_response_only(response.status)
            for header in response.getheaders():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(response.read())
            return upstream.close()

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.added = f"http://127.0.0.1:{server.server_port}/memlaw", {}
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


def test_the_page_the_docs_and_the_sdk_work_behind_a_prefix_that_nobody_declared(proxy):
    with Client(proxy.url) as client:
        job = client.wait(client.submit("context/gap", GAP))
        assert client.result(job)["rows"][0]["gap"] == client.context_gap(Fractional(d=0.3), 5).rows[0].gap
        client.delete(job)
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{proxy.url}#from=law", wait_until="commit")
        expect(page.locator("#budgets")).to_contain_text("900 past values", timeout=120_000)
        page.get_by_role("link", name="HTTP reference").click()
        page.locator("#operations-operations-context_gap").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(lambda response: response.request.method == "POST") as tried:
            page.get_by_role("button", name="Execute").click()
        assert (tried.value.url, tried.value.status) == (f"{proxy.url}/v1/context/gap", 200)


def test_links_have_the_prefix_that_the_proxy_declares(proxy):
    proxy.added = {"X-Forwarded-Prefix": "/memlaw/"}
    url = f"{proxy.url}/v1/context/gap"
    accepted = httpx.post(url, json=GAP, headers={"Prefer": "respond-async"})
    assert httpx.get(urljoin(url, accepted.headers["Location"])).json()["id"] == accepted.json()["id"]
    held = httpx.post(url, json=GAP, headers={"Prefer": "respond-async, wait=60"}, timeout=70)
    assert httpx.get(urljoin(url, held.headers["Content-Location"])).json() == held.json()
    assert httpx.get(f"{proxy.url}/docs/", follow_redirects=True).url == f"{proxy.url}/docs"
    assert httpx.get(f"{proxy.url}/page/main.js").status_code == 200
    assert httpx.get(f"{proxy.url}/openapi.json", timeout=60).json()["servers"] == [{"url": "/memlaw"}]


@pytest.mark.parametrize("prefix", ["//example.com", "https://example.com", "/\\example.com", "memlaw"])
def test_a_declared_prefix_that_is_no_plain_path_is_ignored(http, prefix):
    accepted = http.post("/v1/batches", json={"requests": gap_lines(1)}, headers={"X-Forwarded-Prefix": prefix})
    assert accepted.headers["Location"] == f"/v1/jobs/{accepted.json()['id']}"


def test_the_setting_gives_the_prefix_and_keys_still_guard_the_paths(tmp_path):
    with (
        Service(tmp_path, path_prefix="/tools/memlaw", api_keys="ann:secret", embedded_workers=1) as service,
        httpx.Client(base_url=service.url, headers={"X-Forwarded-Prefix": "/other"}, timeout=60) as web,
    ):
        assert (web.get("/docs").status_code, web.get("/v1/jobs").status_code) == (200, 401)
        accepted = web.post("/v1/batches", json={"requests": gap_lines(1)}, headers={"Authorization": "Bearer secret"})
        assert accepted.headers["Location"] == f"/tools/memlaw/v1/jobs/{accepted.json()['id']}"


def send(http, content, encoding):
    headers = {"Content-Type": "application/json"} | ({"Content-Encoding": encoding} if encoding else {})
    return http.post("/v1/context/gap", content=content, headers=headers)


def test_a_gzipped_body_gives_the_plain_ones_answer(http):
    packed, expected = gzip.compress(BODY), send(http, BODY, "identity").json()
    assert expected["rows"][0]["gap"] == memlaw.context_gap(LAW, 5)
    for content in (
        packed,
        (bytes([each]) for each in packed),
        gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]),
        gzip.compress(BODY.rjust(LARGEST_BODY), 1),
    ):
        assert send(http, content, "GZip").json() == expected
    assert send(http, gzip.compress(BODY.rjust(LARGEST_BODY + 1), 1), "gzip").json()["code"] == "body_too_large"


@pytest.mark.parametrize(
    ("content", "encoding", "status"),
    [
        (BODY, "gzip", 400),
        (b"", "gzip", 400),
        (gzip.compress(BODY, mtime=0)[:-1], "gzip", 400),
        (gzip.compress(BODY, mtime=0) + b"more", "gzip", 400),
        (gzip.compress(BODY, mtime=0), None, 415),
        (zlib.compress(BODY), "deflate", 415),
        (BODY, "gzip, br", 415),
    ],
    ids=["plain", "empty", "cut short", "with a tail", "unmarked", "deflate", "two"],
)
def test_a_body_that_cannot_be_inflated_is_refused_for_that(http, content, encoding, status):
    response = send(http, content, encoding)
    assert response.status_code == status and "gzip" in response.json()["cause"]
    assert response.headers.get("Accept-Encoding") == ("gzip" if status == 415 else None)


def test_allow_lists_every_method_of_a_path(http):
    paths = http.get("/openapi.json").json()["paths"] | {each: ["get"] for each in ("/", "/docs", "/page/main.js")}
    assert set(paths["/v1/jobs/{job_id}"]) == {"get", "delete"}
    for path, methods in paths.items():
        response = http.put(path.format(job_id="a", index=0))
        assert response.json()["code"] == "method_not_allowed"
        expected = {*map(str.upper, methods), *["HEAD"] * ("get" in methods)}
        assert set(response.headers["Allow"].split(", ")) == expected, path


def test_a_limit_is_printed_with_all_its_digits(http):
    refusal = http.post("/v1/context/predictor", json={"law": LAW, "context": 2**20 + 1}).json()
    assert refusal["remedy"] == "Give a number of at most 1,048,576."
    with pytest.raises(memlaw.InputError, match=r"Give a number from 1 to 1,048,576\.$"):
        memlaw.finite_predictor(LAW, 2**20 + 1)
