"""What a person waits for in Chromium: pages until their charts are drawn, and an upload."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import httpx
from playwright.sync_api import Page, sync_playwright

from benchmarks import storage
from benchmarks.client import Client
from benchmarks.figures import Figure, seconds
from tests.browser import find_chromium

PAGES = {"overview": "", "torque": "torque/", "ground": "ground/", "explorer": "explorer/"}


def _open(page: Page, address: str) -> None:
    page.goto(address)
    page.wait_for_selector("body:not(:has(figure[data-src]:not([data-drawn])))")


def _drawing(page: Page, tunnels: list[str]) -> Iterator[Figure]:
    for name, address in PAGES.items():
        short, long = (
            [seconds(partial(_open, page, f"/{tunnel}{address}")) for _ in range(4)]
            for tunnel in tunnels
        )
        yield Figure(
            f"Browser: {name} with its charts drawn, 10M rows",
            f"{median(long[1:]):.2f} s",
            f"{median(short[1:]):.2f} s on 100,000, and {short[0]:.2f} s on the first visit",
        )


def _upload(page: Page, tunnel: str, path: Path) -> tuple[float, float]:
    def press(button: str, then: str) -> None:
        page.get_by_role("button", name=button, exact=True).first.click()
        page.locator(then).first.wait_for()

    page.goto(f"/{tunnel}data/")
    page.get_by_label("Log files").set_input_files(path)
    return (
        seconds(partial(press, "Upload", "button:text-is('Import')")),
        seconds(partial(press, "Import", "main :text-matches('Imported [0-9]')")),
    )


def _uploads(page: Page, client: Client) -> Iterator[Figure]:
    table = storage.log(1_000_000, storage.COLUMNS)
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1_000, len(table)):
            path = storage.write(Path(folder, "log.csv"), table[:rows])
            preview, imported = _upload(page, client.add_tunnel(f"Upload of {rows}"), path)
            yield Figure(
                f"Browser: upload {rows:,} rows × {storage.COLUMNS}",
                f"{preview:.1f} s to the preview, then {imported:.1f} s to the report",
            )


def measure(client: Client, signed_in: httpx.Client, tunnels: list[str]) -> Iterator[Figure]:
    """`tunnels` have 100,000 and 10M rows."""
    url = str(signed_in.base_url)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        context = browser.new_context(base_url=url)
        context.set_default_timeout(120_000)
        context.add_cookies(
            [{"name": k, "value": v, "url": url} for k, v in signed_in.cookies.items()]
        )
        page = context.new_page()
        yield from _drawing(page, tunnels)
        yield from _uploads(page, client)
        browser.close()
