"""A real headless Chromium, for the tests and the benchmarks."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.processes import find_tool

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = find_tool("chromium-browser", False) or find_tool("google-chrome", False) or find_tool("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()
