"""What a person does in the browser, and the checks that every page must pass."""

import re
from uuid import uuid4

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=90_000)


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


def import_log(page, content):
    choose_file(page, "Log files", content)
    press(page, "Import")
    see(page, "Imported")


def chart(page, name):
    """The figure, once Plotly has drawn something in it."""
    figure = page.locator(f"figure[data-chart={name}]")
    expect(figure.locator(".trace, .hm").first).to_be_attached()
    return figure


def check(page):
    """The page fits its window, and axe-core finds nothing serious."""
    expect(page.locator("figure[data-src]:not([data-drawn])")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    found = Axe().run(page).response["violations"]
    serious = [
        (each["id"], each["nodes"][0]["html"])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]
    assert not serious, page.url
