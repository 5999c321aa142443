"""Which of the environment's proxies a service is reached through."""

import ipaddress
import socket
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import httpx

from memlaw_client.errors import MemlawError

T = TypeVar("T")


def transport_to(url: str, kind: Callable[..., T]) -> T:
    """Left to itself, httpx sends loopback calls to the proxy too, and fails on a proxy that it would not even use."""
    proxy = _proxy_for(httpx.URL(url))
    try:
        return kind(proxy=proxy)
    except ImportError:
        fault, remedy = "is a SOCKS proxy", "Run `pip install 'httpx[socks]'`"
    except (ValueError, httpx.InvalidURL):
        fault, remedy = "is not an http://, https://, socks5:// or socks5h:// URL", "Correct it"
    # The proxy's URL can hold a password, so neither it nor the error that quotes it is shown.
    raise MemlawError(
        f"The proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY {fault}. {remedy}, or add the service's host to NO_PROXY."
    )


def _proxy_for(url: httpx.URL) -> str | None:
    port = url.port or (443 if url.scheme == "https" else 80)
    if _is_this_machine(url.host):
        return None
    proxies = urllib.request.getproxies()
    if not (proxy := proxies.get(url.scheme) or proxies.get("all")) or urllib.request.proxy_bypass(
        f"{url.host}:{port}"
    ):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_this_machine(host: str) -> bool:
    # The system also reads short forms, such as 127.1.
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
