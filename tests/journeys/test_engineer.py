import time
from datetime import date, timedelta

import httpx
from playwright.sync_api import expect

from projects.simulation.drive import simulate
from tests.journeys.steps import (
    WIDTHS,
    chart,
    choose_file,
    faults_of,
    follow,
    join,
    new_tunnel,
    press,
    resize,
    see,
)
from workers.demo import log_csv


def test_from_an_empty_account_through_a_corrected_upload_to_a_live_alert(
    page, installation, drive
):
    drive.columns["time"] += int(time.time()) - 600 - drive.columns["time"][-1]
    join(page, installation)
    tunnel = new_tunnel(page, "Harbour link", "East drive")
    log = log_csv(drive).replace(b"torque", b"Tag 17") + b"not a time,1,2,3,4,5,6,7,8,9,10,11\n"
    choose_file(page, "Log files", log)
    see(page, "No column is known to be")
    page.get_by_label("Channel of Tag 17").select_option("torque")
    page.get_by_label("Unit of Tag 17").fill("kNm")
    press(page, "Check again")
    expect(page.get_by_label("Channel of Tag 17")).to_have_value("torque")
    press(page, "Import")
    see(page, f"Imported {len(drive.columns['time']):,} rows; 1 ")
    see(page, "Rejected rows")
    assert not faults_of(page)
    resize(page, WIDTHS[0])

    press(page, "Predict torque")
    see(page, "for repeating the last value")
    expect(chart(page, "replay")).to_contain_text("Measured")

    page.goto(f"{tunnel}data/")
    earlier = simulate(rings=1, step=20)
    choose_file(page, "Log files", log_csv(earlier).replace(b"torque", b"Tag 17"), "earlier.csv")
    see(page, f"Imported {len(earlier.columns['time']):,} rows.")

    follow(page, "Settings")
    follow(page, "add a machine")
    page.get_by_label("Name").fill("Shield 1")
    page.get_by_label("Maximum torque").fill("6000")
    press(page, "Save")
    page.goto(f"{tunnel}settings/")
    expect(page.get_by_label("Machine").locator(":checked")).to_have_text("Shield 1")
    page.get_by_label("Length to bore").fill("1000")
    page.get_by_label("Planned start").fill(str(date.today() - timedelta(days=12)))
    page.get_by_label("Planned finish").fill(str(date.today() + timedelta(days=20)))
    press(page, "Save")
    see(page, "days behind")
    expect(chart(page, "torque")).to_contain_text("Forecast")

    follow(page, "Account")
    page.get_by_label("Name").fill("Gateway")
    press(page, "Make the token")
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    page.clock.install()
    page.goto(tunnel)
    row = {"ring": 7, "Tag 17": 5900, "thrust": 9000, "advance_speed": 30}
    httpx.post(
        tunnel.replace("/tunnels", "/api/v1/tunnels") + "rows/",
        json={"rows": [row | {"time": int(time.time()) - 5 * n} for n in range(5)]},
        headers=headers,
    ).raise_for_status()
    page.clock.fast_forward(10_000)
    see(page, "Ring 7")
    page.get_by_role("link", name="attention").click()
    alert = page.locator("section.card", has_text="Torque near the limit")
    alert.get_by_label("Note").fill("Boulder")
    page.keyboard.press("Enter")
    expect(alert).to_contain_text("Acknowledged")

    new_tunnel(page, "Second project", "West drive")
    choose_file(page, "Log files", b"Time,Torque\n01/02/2026 08:00,100\n01/02/2026 08:01,110\n")
    page.locator("[name=day_first][value=True]").check()
    page.locator("button.main").click()
    see(page, "Imported 2 rows")
    follow(page, "Data")
    see(page, "1 Feb 2026, 08:00")


def test_the_api_reference_loads_from_the_product_alone(page):
    page.goto("/api/v1/docs/")
    # Of a long list, only the calls near the screen are drawn.
    see(page, "acknowledge")
