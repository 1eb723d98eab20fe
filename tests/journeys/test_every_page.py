"""Opens every route in Chromium, empty and on a small demo, at a desktop's and a phone's width."""

import json
import re

from django.urls import reverse
from playwright.sync_api import expect

from frontend.urls import urlpatterns
from tests.journeys.steps import (
    WIDTHS,
    chart,
    faults_of,
    follow,
    join,
    new_tunnel,
    press,
    resize,
    see,
)
from tests.launch.watching import eventually, query

# Parts of pages, and the page that only an installation with no account has.
NOT_PAGES = {"now", "job", "explanation", "welcome"}
# These look the same whatever the tunnel holds, so they are opened only once.
FORMS = {
    *("add-tunnel", "add-machine", "add-like", "project-settings", "tunnel-settings"),
    *("tokens", "projects", "members", "feed"),
}
# These are audited while their charts are used.
USED = {"ground", "explorer", "rings", "ring", "report"}
SIGNED_OUT = ("account_login", "account_reset_password", "account_reset_password_done")
SMALL_DEMO = """
import json
from workers import demo
demo.TUNNELS = [demo.Sketch("Long", 6.7, 110, 300, 20), demo.Sketch("New", 4.2, 4, 60, 9)]
demo.STEP_SECONDS, demo.STUDY["models"] = 60, ["ordinal"]
demo.add_demo()
project = Project.objects.get(simulated=True)
project.memberships.get_or_create(user=User.objects.get(email="{email}"), role="owner")
tunnel, new, second = project.tunnels.order_by("pk")
print(json.dumps(dict(
    projects=project.pk, tunnels=tunnel.pk, new=new.pk,
    machines=tunnel.machine_id, causes=project.causes.first().pk,
    logs=tunnel.logs.get(kind="file").pk, plans=new.plans.get().pk,
    runs=second.runs.get(task="torque").pk, study=tunnel.runs.get(task="ground").pk,
)))
"""


def pages(page, ids, only=None):
    """Each route that is no button. `ids`, and `only`, go by the first part of an address."""
    for route in urlpatterns:
        first, keys = re.search("[a-z-]+|$", str(route.pattern))[0], route.pattern.regex.groupindex
        if route.name in NOT_PAGES or ".json" in str(route.pattern):
            continue
        if keys and only and first not in only:
            continue
        values = {"pk": ids.get(first, 0), "ring": 100, "knowledge": 0}
        address = reverse(route.name, kwargs={key: values[key] for key in keys})
        # A button refuses the method before it looks for its object.
        if page.request.head(re.sub(r"\d+", "0", address)).status != 405:
            yield route.name, address


def walk(page, addresses):
    found = []
    for address in addresses:
        assert page.goto(address).status == 200, address
        found += faults_of(page)
    return found


def test_every_empty_page_fits_and_is_accessible(page, installation):
    faults = walk(page, map(reverse, SIGNED_OUT))
    join(page, installation)
    see(page, "Four steps to a first prediction")
    faults += faults_of(page)
    tunnel = new_tunnel(page, "P", "T")
    project = page.locator(".crumb a").get_attribute("href")
    ids = {"tunnels": tunnel.split("/")[-2], "projects": project.split("/")[-2]}
    faults += walk(page, (at for name, at in pages(page, ids, ids) if name not in ("ring", "stop")))
    assert not faults, "\n".join(faults)


def test_every_page_of_the_demo_fits_and_is_accessible(page, installation):
    made = installation.command(
        "manage", "shell", "-c", SMALL_DEMO.format(email=join(page, installation))
    )
    assert made.returncode == 0, made.stderr
    ids = json.loads(made.stdout.splitlines()[-1])

    def ask(sql):
        return query(installation.database_url, sql)

    jobs = f"SELECT DISTINCT status FROM projects_job WHERE project_id = {ids['projects']}"
    eventually(lambda: not {"queued", "running"} & set(ask(jobs)), seconds=300)
    assert ask(jobs) == ["succeeded"]
    [ids["knowledge"]] = ask(f"SELECT id FROM projects_knowledge WHERE run_id = {ids['runs']}")
    tunnel = f"/tunnels/{ids['tunnels']}/"
    page.goto(f"{tunnel}report/?by=week&sections=alerts")
    press(page, "Issue this report")
    ids["reports"] = page.url.split("/")[-2]
    page.goto(f"{tunnel}time/?by=all")
    stop = page.locator(".stops a").first.get_attribute("href")

    addresses = {name: at for name, at in pages(page, ids) if name not in FORMS | USED} | {
        "stop": stop,
        "compare": f"/compare/?run={ids['runs']}",
        "plans": f"/tunnels/{ids['new']}/plans/",
    }
    faults = walk(page, [*addresses.values(), f"/runs/{ids['study']}/"])
    for _ in use_the_charts(page, tunnel):
        faults += faults_of(page)
        resize(page, WIDTHS[0])
    assert not faults, "\n".join(faults)


def use_the_charts(page, tunnel):
    """Yields on each page."""
    resize(page, WIDTHS[0])
    page.goto(f"{tunnel}ground/")
    section = chart(page, "section")
    expect(section).to_contain_text("Predicted")
    box = section.bounding_box()
    bars = section.locator(".bars .point")
    lefts = bars.evaluate_all("(all) => all.map((bar) => bar.getBoundingClientRect().left)")
    bars.nth(lefts.index(sorted(lefts)[len(lefts) // 3])).click(force=True)
    expect(page.locator("#reasons")).to_contain_text("points")
    resize(page, WIDTHS[1])
    assert section.bounding_box()["height"] == box["height"]
    yield

    follow(page, "Explorer")
    figure = chart(page, "channels")
    box = figure.bounding_box()
    page.mouse.move(box["x"] + 500, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 530, box["y"] + 80, steps=4)
    page.mouse.up()
    expect(figure).to_contain_text("each one is drawn")
    zoomed = figure.locator("figcaption").inner_text()
    page.reload()
    expect(figure.locator("figcaption")).to_have_text(zoomed)
    yield

    follow(page, "Rings")
    yield
    chart(page, "grid").locator(".nsewdrag").click(force=True)
    chart(page, "ring")
    yield

    follow(page, "Report")
    chart(page, "hours")
    yield
    page.emulate_media(media="print")
    expect(page.locator(":is(form, button, .button, nav, .editing):visible")).to_have_count(0)
