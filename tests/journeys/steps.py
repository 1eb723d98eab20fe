"""What a person does in the browser, and the checks that every page must pass."""

import re
from uuid import uuid4

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

expect.set_options(timeout=90_000)

WIDTHS = (1280, 375)
_AUDIT = """async (rules) => [
    ...(document.documentElement.scrollWidth > innerWidth ? ["wider than its window"] : []),
    ...(await axe.run({rules, resultTypes: ["violations"]})).violations.map(
        (found) => `${found.id}: ${found.nodes[0].html.slice(0, 200)}`
    ),
]"""
_REDRAWN = """() => [...document.querySelectorAll("figure:not(.nothing) > .js-plotly-plot")].every(
    (plot) => Math.abs(plot._fullLayout.width - plot.clientWidth) < 2
)"""


def join(page, installation):
    """Sign in to a new account, through the link that the operator hands out."""
    page.context.clear_cookies()
    email = f"{uuid4().hex[:8]}@example.org"
    page.goto(re.search(r"http\S+", installation.command("adduser", email).stdout)[0])
    for field in page.locator("[type=password]").all():
        field.fill("a long drive east")
    page.locator("main").get_by_role("button").click()
    page.goto("/")
    return email


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def see(page, words):
    expect(page.locator("main")).to_contain_text(words)


def new_tunnel(page, project, tunnel):
    page.goto("/projects/")
    page.get_by_label("Project name").fill(project)
    press(page, "Make the project")
    page.get_by_label("Name").fill(tunnel)
    press(page, "Add the tunnel")
    return page.url.removesuffix("data/")


def choose_file(page, label, content, name="log.csv"):
    page.get_by_label(label).set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": content}
    )
    press(page, "Upload")


def chart(page, name):
    """The figure, once Plotly has drawn something in it."""
    figure = page.locator(f"figure[data-chart={name}]")
    expect(figure.locator(".trace, .hm").first).to_be_attached()
    return figure


def resize(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.wait_for_function(_REDRAWN)


def faults_of(page):
    """Of the page that is open, at both widths: what axe-core finds, and any sideways overflow."""
    page.wait_for_selector("body:not(:has(figure[data-src]:not([data-drawn])))")
    page.evaluate(AXE_SCRIPT)
    found, rules = [], {}
    for width in sorted(WIDTHS, key=lambda each: each != page.viewport_size["width"]):
        resize(page, width)
        found += [f"{page.url} at {width}: {fault}" for fault in page.evaluate(_AUDIT, rules)]
        # Contrast takes most of the time, so a page has it checked at the width that it opened in.
        rules = {"color-contrast": {"enabled": False}}
    return found
