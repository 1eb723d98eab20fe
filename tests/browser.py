"""A Chromium page that fails its test on a console error or a request to another host."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
# No other host can be reached. Intercepting requests would do that too, but turn off the cache.
_OPTIONS = [
    "--disable-quic",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def find_chromium() -> str | None:
    chosen = os.environ.get("CHROMIUM")
    return next(filter(None, map(shutil.which, [chosen] if chosen else NAMES)), None)


@pytest.fixture(scope="session")
def chromium():
    if (path := find_chromium()) is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("No Chromium: put it on PATH, or set CHROMIUM to its path.")
    return path


@pytest.fixture
def page(chromium, installation):
    """A page on which `goto("/")` opens the shared installation."""
    from playwright.sync_api import sync_playwright

    faults = []

    def check_message(message):
        if message.type == "error":
            faults.append(f"Console error at {message.location['url']}: {message.text}")

    def check_request(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            faults.append(f"Request to another host: {request.url}")

    # Playwright runs an event loop, inside which Django refuses queries, so it ends with the test.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_OPTIONS)
        context = browser.new_context(base_url=installation.url)
        context.on("request", check_request)
        context.on("console", check_message)
        context.on("weberror", lambda error: faults.append(f"Script error: {error.error}"))
        yield context.new_page()
        browser.close()
    assert not faults, "\n".join(faults)
