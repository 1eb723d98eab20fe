"""Each decision about a log is shown with it, and can be changed there."""

from html.parser import HTMLParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.logs.rows import drive, remove, stored, text_of
from tests.reading.files import as_xlsx, as_zip, utc


class Form(HTMLParser):
    """The values that a browser would send for a page's fields."""

    def __init__(self, page):
        super().__init__()
        self.values, self.address, self._select = {}, page.wsgi_request.get_full_path(), None
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        if tag == "select":
            self._select = found["name"]
        elif tag == "option" and ("selected" in found or self._select not in self.values):
            self.values[self._select] = found["value"]
        elif tag == "input" and (
            "checked" in found or found.get("type") not in ("checkbox", "radio")
        ):
            self.values[found["name"]] = found.get("value", "on" * ("checked" in found))

    def field(self, kind, header):
        [key] = (k for k, v in self.values.items() if k.startswith("header-") and v == header)
        return key.replace("header", kind)


@pytest.fixture
def site(browse, editor, work):
    client = browse(editor)

    def press(page, button="import", columns=(), **typed):
        form = Form(page)
        typed |= {form.field(kind, header): value for kind, header, value in columns}
        sent = client.post(form.address, form.values | typed | {button: ""})
        work()
        return client.get(sent.url) if sent.status_code == 302 else sent

    def send(tunnel, **files):
        uploads = [
            SimpleUploadedFile(name, c if isinstance(c, bytes) else c.encode())
            for name, c in files.items()
        ]
        sent = client.post(f"/tunnels/{tunnel.pk}/data/", {"logs": uploads})
        work()
        return client.get(sent.url)

    client.press, client.send = press, send
    client.mend = lambda log: client.get(f"/logs/{log.pk}/preview/")
    return client


def log_of(day, pressure=2.5, stamp="{} 08:00:{:02}", more=""):
    rows = (
        f"{stamp.format(day, n)},{2000 + n},{9000 + n},40,{pressure}{more and ',7'}\n"
        for n in range(12)
    )
    return f"Time,Torque,Thrust,Advance speed,Chamber pressure{more}\n" + "".join(rows)


def test_a_wrong_date_order_is_shown_and_mended(tunnel, site):
    page = site.send(tunnel, a=log_of("01/03/2024"))
    assert "day or the month" in page.text
    assert "day_first”" not in page.text
    page = site.press(page, day_first="False")
    assert "Month first" in page.text
    assert stored(tunnel)["time"][0] == utc("2024-01-03 08:00")
    page = site.press(site.mend(tunnel.logs.get()), date_order="dmy")
    assert "Day first" in page.text
    assert stored(tunnel)["time"][0] == utc("2024-03-01 08:00")
    assert "dates with the day first" in site.get(f"/projects/{tunnel.project_id}/activity/").text


def test_an_answer_goes_to_the_same_logger_and_to_no_other(tunnel, upload):
    upload(tunnel, log_of("01/03/2024"), answers={"day_first": True})
    assert upload(tunnel, log_of("02/03/2024")).status == "succeeded"
    for other in (
        log_of("03/01/2024", stamp="{} 08:00:{:02} AM"),
        log_of("03/01/2024", more=",Oil"),
    ):
        assert upload(tunnel, other).question["option"] == "day_first"
    assert stored(tunnel)["time"][-1] == utc("2024-03-02 08:00:11")


@pytest.mark.parametrize("chosen", [False, True])
def test_a_mend_names_the_other_logs_and_changes_only_those_chosen(tunnel, upload, site, chosen):
    other = upload(tunnel, log_of("2024-03-01", 2), "monday.csv").log
    wrong = upload(tunnel, log_of("2024-03-02", 0.25), "tuesday.csv").log
    page = site.press(site.mend(wrong), columns=[("unit", "Chamber pressure", "MPa")])
    assert "monday.csv" in page.text
    assert stored(tunnel)["chamber_pressure"][-1] == 0.25
    page = site.press(page, **{"also": other.pk} if chosen else {})
    assert stored(tunnel)["chamber_pressure"][[0, -1]].tolist() == [20 if chosen else 2, 2.5]
    assert ("monday.csv" in page.text) == chosen
    assert "in MPa (it was as chamber pressure in bar)" in tunnel.project.events.first().what

    tunnel.refresh_from_db()
    following = upload(tunnel, log_of("2024-03-03", 0.3))
    assert ("both in MPa and in bar" in following.message) != chosen
    if not chosen:
        site.press(site.mend(following.log), columns=[("confirmed", "Chamber pressure", "on")])
    assert upload(tunnel, log_of("2024-03-04", 0.4)).status == "succeeded"
    assert stored(tunnel)["chamber_pressure"][[-13, -1]].tolist() == [3, 4]


def test_the_api_names_the_logs_and_takes_a_choice(tunnel, upload, api, editor, work):
    other = upload(tunnel, log_of("2024-03-01", 2), "monday.csv").log
    wrong = upload(tunnel, log_of("2024-03-02", 0.25)).log
    address, mend = (
        f"/api/v1/logs/{wrong.pk}/",
        {"Chamber pressure": {"channel": "chamber_pressure", "unit": "MPa"}},
    )
    seen = api(editor).post(f"{address}preview/", {"mapping": mend}).json()
    assert seen["alike"] == [{"id": other.pk, "name": "monday.csv"}]
    for mapping, last in ((mend, 2.5), ({"Chamber pressure": "chamber_pressure"}, 0.25)):
        api(editor).post(f"{address}import/", {"mapping": mapping, "also": []})
        work()
        assert stored(tunnel)["chamber_pressure"][[0, -1]].tolist() == [2, last]


def test_emptying_a_unit_takes_the_values_as_written(tunnel, upload, site):
    mapping = {"Chamber pressure": {"channel": "chamber_pressure", "unit": "MPa"}}
    log = upload(tunnel, log_of("2024-03-01"), mapping=mapping).log
    site.press(site.mend(log), columns=[("unit", "Chamber pressure", "")])
    assert stored(tunnel)["chamber_pressure"][0] == 2.5


def test_an_unknown_unit_leaves_the_other_corrections(tunnel, site):
    typed = [("unit", "Chamber pressure", "kPa"), ("unit", "Thrust", "furlongs")]
    page = site.press(
        site.send(tunnel, a=log_of("2024-03-01", 250)),
        columns=[("channel", "Chamber pressure", "chamber_pressure"), *typed],
    )
    assert "furlongs" in page.text
    assert not tunnel.logs.filter(status="imported").exists()
    site.press(page, columns=[("unit", "Thrust", "kN")])
    assert stored(tunnel)["chamber_pressure"][0] == 2.5


def test_a_doubt_late_in_a_zip_is_confirmed_with_the_mapping_kept(tunnel, upload, site):
    members = {f"{day}.csv": log_of(f"2024-03-{day:02}") for day in range(1, 25)}
    members["25.csv"] = log_of("2024-03-25").replace(",20", ",90020")
    mapping = {"Chamber pressure": {"channel": "chamber_pressure", "unit": "MPa"}}
    job = upload(tunnel, as_zip(members), "days.zip", mapping=mapping)
    assert job.status == "failed"
    assert "&quot;confirmed&quot;" not in site.get(job.log.get_absolute_url()).text
    page = site.mend(job.log)
    assert "which no TBM does" in page.text
    site.press(page, columns=[("confirmed", "Torque", "on")])
    assert (len(stored(tunnel)["time"]), stored(tunnel)["chamber_pressure"][0]) == (300, 25)


def test_each_file_of_an_upload_is_checked_and_one_left_for_later_stays(tunnel, site):
    site.send(tunnel, later=log_of("2024-02-01"))
    page = site.send(
        tunnel, a=log_of("2024-03-01"), b=log_of("2024-03-02", more=",Oil"), c=log_of("2024-03-03")
    )
    page = site.press(page)
    assert "How b is read" in page.text
    assert dict(tunnel.logs.values_list("name", "status")) == {
        "later": "preview",
        "a": "imported",
        "b": "preview",
        "c": "imported",
    }


def test_a_sheet_of_another_drive_is_questioned_and_each_log_shows_its_sheet(tunnel, upload, site):
    def sheet(rings, seed):
        rows = drive(rings, seed=seed)
        return [
            ["Ring", "Torque", "Thrust"],
            *zip(range(rings), rows["oil"] * 30, rows["oil"][::-1] * 200, strict=True),
        ]

    book = as_xlsx(East=sheet(40, 1), West=sheet(55, 2))
    upload(tunnel, book, "drives.xlsx", answers={"sheet": "East"})
    job = upload(tunnel, book, "drives.xlsx", answers={"sheet": "West"})
    assert (job.question["option"], tunnel.row_count) == ("merge", 40)
    listing = site.get(f"/tunnels/{tunnel.pk}/data/").text
    assert "drives.xlsx, sheet East" in listing
    assert "drives.xlsx, sheet West" in listing
    site.press(site.mend(tunnel.logs.last()), sheet="West")
    assert len(stored(tunnel)["ring"]) == 55


def test_a_log_can_have_its_own_clock_and_keeps_it(tunnel, upload, site, api, editor, work):
    upload(tunnel, log_of("2024-03-01"))
    log = upload(tunnel, log_of("2024-03-02")).log
    page = site.press(site.press(site.mend(log), time_zone="Asia/Tokyo"))
    assert "Asia/Tokyo" in page.text
    api(editor).patch(f"/api/v1/tunnels/{tunnel.pk}/", {"time_zone": "Europe/Berlin"})
    work()
    assert stored(tunnel)["time"][[0, 12]].tolist() == [
        utc("2024-03-01 07:00"),
        utc("2024-03-01 23:00"),
    ]


def test_a_log_counts_the_rows_that_it_takes_over(tunnel, upload, site, work):
    rows = drive(100)
    first = upload(tunnel, text_of(rows), "a.csv").log
    second = upload(tunnel, text_of({name: v[20:60] for name, v in rows.items()}), "b.csv").log
    assert second.report["rows_kept"] == 0
    remove(first, work)
    assert "Imported 40 rows." in site.get(second.get_absolute_url()).text


def test_a_remark_does_not_change_the_scheme(logged, site):
    def add(spelling, axis="ring"):
        typed = {"spelling": spelling, "axis": axis, "start": "1", "end": "2", "source": "mapped"}
        address = f"/tunnels/{logged.pk}/ground/labels/"
        return site.post(address, {f"typed-{k}": v for k, v in typed.items()}, follow=True)

    add("IIIa"), add("Ⅲb")
    page = add("Fault")
    assert "has no such class" in page.text
    assert page.context["ground"].spellings == {"III": ["IIIa", "Ⅲb"]}


def test_intervals_by_ring_need_rings(tunnel, upload, api, editor):
    upload(tunnel, log_of("2024-03-01"))
    sent = {"tunnel": tunnel.pk, "axis": "ring", "start": 1, "end": 2, "spelling": "II"}
    assert "have no ring" in api(editor).post("/api/v1/ground-intervals/", sent).json()["detail"]
    assert (
        "have no ring" in upload(tunnel, "From ring,To ring,Class\n1,5,II\n", kind="mapped").message
    )
