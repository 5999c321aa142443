"""The environment's proxy. Every connection goes to loopback: the service, or a mock proxy."""

import asyncio
import os
import socket
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memlaw_client import AsyncClient, Client, Fractional, MemlawError, Zero
from tests.processes import run_memlaw

LAW = Fractional(d=0.3)
FAR = "memlaw.example.test"


@pytest.fixture
def mock(monkeypatch):
    """Both a proxy and a service. A proxy is asked for a whole URL, and a service for a path."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.asked.append(self.path)
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b'{"risk": 1.5}')

    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))
    monkeypatch.setitem(sys.modules, "socksio", None)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1", "LocalHost.", "app.localhost", "127.1", "127.9.9.9", "[::1]", "0.0.0.0"])
def test_a_call_to_this_machine_passes_no_proxy(mock, monkeypatch, host):
    monkeypatch.setenv("HTTP_PROXY", f"http://{mock.address}")
    monkeypatch.setenv("ALL_PROXY", f"socks5://{mock.address}")
    Client(f"http://{host}:{mock.server_port}", api_key="secret").risk(LAW, Zero())
    assert mock.asked == ["/v1/risk"]


def test_nor_does_one_of_the_async_client_or_the_command(service, mock, monkeypatch):
    monkeypatch.setenv("all_proxy", f"http://{mock.address}")
    assert asyncio.run(AsyncClient(service.url).context_gap(LAW, 5)).rows[0].gap > 0
    assert run_memlaw("jobs", "list", url=service.url).returncode == 0
    assert not mock.asked


@pytest.mark.parametrize(
    ("variables", "is_proxied"),
    [
        ({"HTTP_PROXY": "http://{}"}, True),
        ({"all_proxy": "{}", "NO_PROXY": "other.test,fd00::/8"}, True),
        ({"HTTP_PROXY": "http://{}", "ALL_PROXY": "socks5://{}"}, True),
        ({"HTTPS_PROXY": "http://{}"}, False),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "other.test, .example.test"}, False),
        ({"ALL_PROXY": "socks5://{}", "no_proxy": FAR}, False),
    ],
)
def test_other_hosts_follow_the_environment(mock, monkeypatch, variables, is_proxied):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(mock.address))
    Client(url := f"http://{FAR}:{mock.server_port}").risk(LAW, Zero())
    asyncio.run(AsyncClient(url).risk(LAW, Zero()))
    assert mock.asked == [f"{url * is_proxied}/v1/risk"] * 2


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize(("scheme", "remedy"), [("socks5h", r"httpx\[socks\]"), ("socks4", "Correct it")])
def test_a_proxy_that_cannot_be_used_gives_the_remedy_and_not_its_password(mock, monkeypatch, kind, scheme, remedy):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://ann:hush@{mock.address}")
    with pytest.raises(MemlawError, match=remedy) as refusal:
        kind(f"http://{FAR}")
    assert "hush" not in "".join(traceback.format_exception(refusal.value))
