from playwright.sync_api import expect

from projects.simulation.drive import simulate
from tests.journeys.steps import (
    chart,
    check,
    choose_file,
    follow,
    import_log,
    join,
    new_tunnel,
    press,
    see,
)
from workers.demo import ground_csv, log_csv


def test_from_an_empty_account_through_a_corrected_upload_to_a_torque_chart(
    page, installation, drive
):
    page.goto("/")
    check(page)
    join(page, installation)
    see(page, "Four steps to a first prediction")
    check(page)
    tunnel = new_tunnel(page, "Harbour link", "East drive")
    log = log_csv(drive).replace(b"torque", b"Tag 17") + b"not a time,1,2,3,4,5,6,7,8,9,10,11\n"
    choose_file(page, "Log files", log)
    see(page, "No column is known to be")
    page.get_by_label("Channel of Tag 17").select_option("torque")
    page.get_by_label("Unit of Tag 17").fill("kNm")
    press(page, "Check again")
    expect(page.get_by_label("Channel of Tag 17")).to_have_value("torque")
    check(page)
    press(page, "Import")
    see(page, f"Imported {len(drive.columns['time']):,} rows; 1 ")
    see(page, "Rejected rows")
    check(page)

    press(page, "Predict torque")
    see(page, "for repeating the last value")
    expect(chart(page, "replay")).to_contain_text("Measured")
    chart(page, "modes")
    check(page)
    follow(page, "Torque")
    expect(chart(page, "torque")).to_contain_text("Forecast")
    chart(page, "what-if")
    check(page)

    page.goto(f"{tunnel}data/")
    later = simulate(rings=1, step=20, start=1.76e9)
    choose_file(page, "Log files", log_csv(later).replace(b"torque", b"Tag 17"), "next day.csv")
    see(page, f"Imported {len(later.columns['time']):,} rows.")


def test_an_unclear_date_is_asked_about_in_the_preview(page, installation):
    join(page, installation)
    new_tunnel(page, "P", "T")
    choose_file(page, "Log files", b"Time,Torque\n01/02/2026 08:00,100\n01/02/2026 08:01,110\n")
    page.locator("[name=day_first][value=True]").check()
    page.locator("button.main").click()
    see(page, "Imported 2 rows")
    follow(page, "Data")
    see(page, "1 Feb 2026, 08:00")


def test_from_labels_to_the_long_section_and_an_explanation(page, installation):
    drive = simulate(rings=90, step=60)
    join(page, installation)
    new_tunnel(page, "P", "T")
    import_log(page, log_csv(drive))
    follow(page, "Ground")
    follow(page, "Add ground labels")
    choose_file(page, "Table of labels", ground_csv(drive))
    follow(page, "See the ground")
    follow(page, "Ground labels")
    for label, text in (("Class", "GVI"), ("From", "1002"), ("To", "1001")):
        page.get_by_label(f"{label}:", exact=True).fill(text)
    press(page, "Add the interval")
    see(page, "GVI")
    check(page)

    follow(page, "Ground")
    page.get_by_text("Advanced").click()
    page.get_by_label("Logistic regression").check()
    page.get_by_label("LightGBM").check()
    page.get_by_label("Trials for each model").fill("2")
    press(page, "Predict the ground")
    see(page, "Changes of ground")
    chart(page, "beeswarm")
    check(page)
    follow(page, "Ground")
    see(page, "At the face")
    section = chart(page, "section")
    expect(section).to_contain_text("Predicted")
    section.locator(".bars .point").last.click(force=True)
    expect(page.locator("#reasons")).to_contain_text("points")
    check(page)
