import re
import time
from datetime import date, timedelta

import httpx
from playwright.sync_api import expect

from projects.simulation.drive import simulate
from tests.journeys.steps import chart, check, follow, import_log, join, new_tunnel, press, see
from workers.demo import log_csv


def test_a_morning_round_of_plan_explorer_rings_alerts_and_report(page, installation):
    drive = simulate(rings=130, step=60)
    drive.columns["time"] += int(time.time()) - 600 - drive.columns["time"][-1]
    join(page, installation)
    tunnel = new_tunnel(page, "Harbour link", "East drive")
    import_log(page, log_csv(drive))
    follow(page, "Harbour link")
    follow(page, "Machines")
    follow(page, "Add a machine")
    page.get_by_label("Name").fill("Shield 1")
    page.get_by_label("Maximum torque").fill("6000")
    press(page, "Save")
    page.goto(f"{tunnel}settings/")
    expect(page.get_by_label("Machine").locator(":checked")).to_have_text("Shield 1")
    page.get_by_label("Length to bore").fill("1000")
    page.get_by_label("Planned start").fill(str(date.today() - timedelta(days=12)))
    page.get_by_label("Planned finish").fill(str(date.today() + timedelta(days=20)))
    check(page)
    press(page, "Save")
    see(
        page,
        re.compile(r"195 m of 1,000 m are bored, \d+ days behind.*finishes around", re.DOTALL),
    )
    for name in ("section", "metres", "plan", "hours", "energy"):
        chart(page, name)
    check(page)

    follow(page, "Explorer")
    figure = chart(page, "channels")
    box = figure.bounding_box()
    page.mouse.move(box["x"] + 500, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 560, box["y"] + 80, steps=4)
    page.mouse.up()
    expect(figure).to_contain_text("each one is drawn")
    zoomed = figure.locator("figcaption").inner_text()
    page.reload()
    expect(figure.locator("figcaption")).to_have_text(zoomed)
    check(page)

    follow(page, "Rings")
    follow(page, "Peak torque (kN·m)")
    with page.expect_download() as download:
        follow(page, "Excel")
    assert download.value.suggested_filename == "East drive rings.xlsx"
    check(page)
    follow(page, f"{drive.columns['ring'][drive.columns['torque'].argmax()]:.0f}")
    see(page, f"peaked at {drive.columns['torque'].max():,.0f}")
    chart(page, "ring")
    check(page)

    follow(page, "Alerts")
    see(page, "The ground was unusually weak")
    page.get_by_label("Note").first.fill("Soil, as designed")
    page.keyboard.press("Enter")
    see(page, "No alert needs attention")
    follow(page, "Limits")
    page.get_by_label("Alert above").fill("5000")
    press(page, "Add the limit")
    check(page)
    follow(page, "Account")
    page.get_by_label("Name").fill("Gateway")
    press(page, "Make the token")
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    check(page)
    page.goto(tunnel)
    row = {"ring": 131, "torque": 5100, "thrust": 9000}
    httpx.post(
        tunnel.replace("/tunnels", "/api/v1/tunnels") + "rows/",
        json={"rows": [row | {"time": int(time.time()) - 5 * n} for n in range(5)]},
        headers=headers,
    ).raise_for_status()
    see(page, "Ring 131")
    follow(page, "1 alert needs attention.")
    check(page)
    page.get_by_label("Note").first.fill("Boulder")
    page.keyboard.press("Enter")
    see(page, "No alert needs attention")

    page.goto(f"{tunnel}report/?by=week")
    see(page, "Boulder")
    chart(page, "hours")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) <= 3

    page.set_viewport_size({"width": 375, "height": 740})
    for address in ("", "report/", "rings/", "data/", "jobs/", "explorer/", "alerts/"):
        page.goto(tunnel + address)
        check(page)
    for address in ("/", "/compare/"):
        page.goto(address)
        check(page)


def test_a_shared_w0_helps_a_new_tunnel_of_another_project(page, installation):
    join(page, installation)
    new = new_tunnel(page, "Newcomer", "West drive")
    import_log(page, log_csv(simulate(6.7, rings=4, step=15, seed=2)))
    follow(page, "Newcomer")
    follow(page, "Knowledge")
    code, newcomer = page.locator("#code").inner_text(), page.context.cookies()

    join(page, installation)
    new_tunnel(page, "Veteran", "East drive")
    import_log(page, log_csv(simulate(6.7, rings=25, step=15)))
    press(page, "Predict torque")
    see(page, "for repeating the last value")
    follow(page, "Veteran")
    follow(page, "Knowledge")
    follow(page, "Share")
    page.get_by_label("sharing code").fill(code)
    page.get_by_label("The whole model").check()
    press(page, "Share")
    see(page, "Newcomer can now start from")
    check(page)

    page.context.clear_cookies()
    page.context.add_cookies(newcomer)
    page.goto("/compare/")
    press(page, "Measure the gains")
    cell = page.locator(".heat button")
    expect(cell).to_have_text(re.compile(r"^\+[1-9][\d.]*\s%"))
    check(page)
    cell.click()
    see(page, re.compile(r"sources saved [\d.]+ kN·m"))
    see(page, "shared by Veteran")
    expect(chart(page, "learning")).to_contain_text("Without them")
    page.goto(new)
    chart(page, "torque")


def test_the_api_reference_loads_from_the_product_alone(page):
    page.goto("/api/v1/docs/")
    # Of a long list, only the calls near the screen are drawn.
    see(page, "acknowledge")
