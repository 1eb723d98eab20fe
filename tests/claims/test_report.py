import io
from datetime import UTC, datetime, timedelta
from email.header import decode_header, make_header

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from PIL import Image
from pypdf import PdfReader

from projects.documents.files import logo_of
from projects.errors import Busy
from projects.models import Job
from tests.api.calls import body
from tests.mail.test_delivery import smtp  # noqa: F401
from tests.pages.test_progress import log

DAY = [("boring", 10), ("stopped", 14)]


@pytest.fixture
def bored(project, upload):
    """12 m on each of 1 and 2 June, in the first shift."""
    tunnel = project.tunnels.create(name="引松隧道 とんねる")
    upload(tunnel, log(datetime(2026, 6, 1, 6, tzinfo=UTC), DAY * 2))
    return tunnel


def words(content):
    return " ".join(
        " ".join(p.extract_text() for p in PdfReader(io.BytesIO(content)).pages).split()
    )


def test_the_page_the_pdf_and_the_workbook_agree(api, browse, owner, bored):
    client, pages, root = api(owner), browse(owner), f"/tunnels/{bored.pk}/report"
    for period, day, shift, said in (
        ("shift", "2026-06-02", 1, "bored 12.0 m"),
        ("shift", "2026-06-02", 2, "no advance in this shift"),
        ("day", "2026-06-01", 1, "bored 12.0 m"),
        ("week", "2026-06-07", 1, "bored 24.0 m"),
        ("month", "2026-06-30", 1, "bored 24.0 m"),
        ("month", "2026-05-01", 1, "nothing in this month"),
        ("day", "2026-07-01", 1, "nothing in this day"),
    ):
        asked = {"period": period, "date": day, "shift": shift}
        printed = words(body(client.get(f"/api/v1{root}.pdf", asked)))
        assert said in printed
        assert "引松隧道 とんねる" in printed
        assert said in pages.get(f"{root}/", {"by": period, "until": day, "shift": shift}).text
    file = body(client.get(f"/api/v1{root}.xlsx", {"period": "week", "sections": "advance"}))
    book = openpyxl.load_workbook(io.BytesIO(file))
    assert book.sheetnames == ["Summary", "Advance"]
    assert list(book["Advance"].values)[-1][:2] == ("In all", pytest.approx(24, abs=0.03))
    for wrong in ({"period": "year"}, {"date": "soon"}, {"date": "0001-01-01"}):
        assert client.get(f"/api/v1{root}.pdf", wrong).status_code == 400


def test_an_issued_report_stays_and_tells_what_changed(api, browse, owner, bored, upload):
    client, pages, root = api(owner), browse(owner), f"/tunnels/{bored.pk}/report"
    Image.new("RGB", (900, 300), "navy").save(picture := io.BytesIO(), "JPEG")
    for content, status in ((b"<svg/>", 200), (picture.getvalue(), 302)):
        sent = {"logo": "", "logo-file": SimpleUploadedFile("logo.jpg", content)}
        assert pages.post(f"{root}/issued/", sent).status_code == status
    logo = f"/api/v1/projects/{bored.project_id}/logo/"
    assert (client.delete(logo).status_code, logo_of(bored.project_id)) == (204, b"")
    sent = {"file": SimpleUploadedFile("logo.jpg", picture.getvalue())}
    assert client.put(logo, sent, format="multipart").status_code == 204
    comment = '#read("report.typ") *Boulder* $'
    pages.post(f"{root}/?by=week", {"comment": "", "comment-text": comment})
    pk = client.post(f"/api/v1{root}s/", {"period": "week"}).json()["id"]
    sent = body(client.get(f"/api/v1/reports/{pk}/report.pdf"))
    assert comment in words(sent)
    assert len(PdfReader(io.BytesIO(sent)).pages[0].images) == 1
    assert "Its figures still hold" in pages.get(f"/reports/{pk}/").text

    upload(bored, log(datetime(2026, 6, 3, 6, tzinfo=UTC), DAY, 5024))
    changes = client.get(f"/api/v1/reports/{pk}/changes/").json()["changes"]
    assert changes[0] == {"figure": "Bored (m)", "issued": "24.0", "now": "36.0"}
    assert "Later data has changed" in pages.get(f"/reports/{pk}/").text
    assert body(client.get(f"/api/v1/reports/{pk}/report.pdf")) == sent


def test_while_limits_are_checked_it_is_shown_but_not_issued(
    api, browse, owner, bored, monkeypatch
):
    def busy(*_):
        raise Busy("Later.")

    monkeypatch.setattr("projects.reports.limits.listing", busy)
    assert "still being checked" in browse(owner).get(f"/tunnels/{bored.pk}/report/").text
    assert api(owner).post(f"/api/v1/tunnels/{bored.pk}/reports/").status_code == 503


def test_each_period_is_mailed_once(
    api,
    owner,
    viewer,
    outsider,
    bored,
    sweep,
    work,
    smtp,  # noqa: F811
    monkeypatch,
):
    for user, status in ((outsider, 400), (viewer, 201), (viewer, 400)):
        typed = {"tunnel": bored.pk, "period": "day", "recipients": [user.email]}
        assert api(owner).post("/api/v1/report-schedules/", typed).status_code == status
    bored.report_schedules.update(created_at=datetime(2026, 6, 1, 12, tzinfo=UTC))
    long_ago = timezone.now() - timedelta(days=1)
    for minutes, count in ((30, 1), (70, 2), (90, 2)):
        now = datetime(2026, 6, 3, 6, tzinfo=UTC) + timedelta(minutes=minutes)
        with monkeypatch.context() as patch:
            patch.setattr(
                "projects.documents.issuing.timezone",
                type("Clock", (), {"now": lambda now=now: now}),
            )
            sweep()
            Job.objects.filter(kind="reports").update(due_at=long_ago)
            work()
            assert Job.objects.filter(kind="reports", status="succeeded").delete()[0]
        sweep()
        assert len(smtp.delivered) == count
    assert [to for to, _ in smtp.delivered] == [viewer.email] * 2
    mail, issued = smtp.delivered[-1][1], bored.issued_reports.first()
    assert bored.name in str(make_header(decode_header(mail["Subject"])))
    attached = [part.get_payload(decode=True) for part in mail.walk() if part.get_filename()]
    assert attached == [bytes(issued.pdf), bytes(issued.xlsx)]


def test_the_worst_reading_is_listed_among_longer_episodes(api, owner, tunnel, upload):
    pressures = [*[310, 310, 200] * 20, 450, 200]
    lines = (f"{1780300000 + 10 * n},1000,9000,20,{kpa}" for n, kpa in enumerate(pressures))
    upload(tunnel, "\n".join(["Time,Torque,Thrust,Advance speed,Face pressure [kPa]", *lines, ""]))
    client, root = api(owner), f"/api/v1/tunnels/{tunnel.pk}/"
    limits = SimpleUploadedFile("limits.csv", b"Channel,Max\nFace pressure [kPa],300\n")
    assert client.post(f"{root}limits/", {"file": limits}, format="multipart").status_code == 200
    printed = words(body(client.get(f"{root}report.pdf", {"period": "month", "date": "2026-06"})))
    assert "gravest of 21 episodes" in printed
    assert "reached 4.5 bar" in printed


def test_metres_are_said_to_be_from_launch_only_where_they_are(api, owner, tunnel, upload):
    upload(
        tunnel,
        "Time,Ring,Chainage\n" + "".join(f"2026-03-02 1{n}:00,63{n},{n * 1.5}\n" for n in range(6)),
    )
    address = f"/api/v1/tunnels/{tunnel.pk}/"
    assert "From launch" not in words(body(api(owner).get(f"{address}report.pdf?period=day")))
    api(owner).patch(address, {"length": 2000})
    assert "From launch" in words(body(api(owner).get(f"{address}report.pdf?period=day")))
