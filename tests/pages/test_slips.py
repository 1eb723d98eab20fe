"""What a page does when a person, or the network, slips."""

import html
import re

import polars as pl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from tests.alerts.test_episodes import steady
from tests.logs.rows import records_of, text_of


def test_a_poll_after_the_sign_in_has_expired_reloads_the_window(tunnel):
    answer = Client().get(f"/tunnels/{tunnel.pk}/now/", headers={"HX-Request": "true"})
    assert (answer["HX-Refresh"], answer.content) == ("true", b"")


def test_a_reload_makes_no_second_token(browse, owner):
    client = browse(owner)
    shown = re.search('csrfmiddlewaretoken" value="([^"]+)', client.get("/tokens/").text)[1]
    for _ in range(2):
        page = client.post("/tokens/", {"name": "Gateway", "csrfmiddlewaretoken": shown}).text
    assert (owner.tokens.count(), "has been made" in page) == (1, True)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("axis=ring&start=2&end=2", "100 rows"),
        ("axis=ring&start=3&end=2", "200 rows"),
        ("start=2023-11-15&end=2023-11-15", "1,440 rows"),
        ("axis=ring&start=59,200", "may mean"),
    ],
)
def test_the_explorer_takes_in_a_whole_ring_or_day(tunnel, upload, browse, owner, query, words):
    upload(tunnel, text_of(steady(2000, 60)))
    address = f"/tunnels/{tunnel.pk}/charts/channels.json?channel=torque&{query}"
    drawn = browse(owner).get(address).json()
    assert words in drawn.get("caption", drawn.get("nothing"))


def test_too_many_files_are_told_to_be_zipped(tunnel, browse, owner):
    files = [SimpleUploadedFile(f"{n}.csv", b"a") for n in range(501)]
    assert "zip" in browse(owner).post(f"/tunnels/{tunnel.pk}/data/", {"logs": files}).text


def test_a_project_past_its_quota_stores_nothing_more(logged, api, owner, settings):
    settings.PROJECT_QUOTA = 1000
    client, address = api(owner), f"/api/v1/tunnels/{logged.pk}/"
    file = SimpleUploadedFile("more.csv", text_of(steady(9)).encode())
    answers = [
        client.post(f"{address}logs/", {"file": file}, format="multipart"),
        client.post(f"{address}rows/", {"rows": records_of(steady(9))}),
        client.post(f"{address}runs/", {"task": "torque"}),
        client.post(f"{address}reports/", {"period": "day"}),
    ]
    assert [(each.status_code, each.json()["code"]) for each in answers] == [(507, "quota")] * 4
    assert logged.logs.count() == 1


def test_the_rings_workbook_has_the_pages_titles_and_order(logged, browse, owner):
    client = browse(owner)
    page = client.get(f"/tunnels/{logged.pk}/rings/?sort=-torque_max").text
    address = html.unescape(re.search('href="([^"]+xlsx[^"]+)', page)[1])
    sheet = pl.read_excel(b"".join(client.get(address).streaming_content), engine="openpyxl")
    assert sheet["Peak torque (kN·m)"].is_sorted(descending=True)
    assert "fpi" not in sheet.columns


def test_the_torque_page_follows_a_run_under_way(logged, browse, owner):
    client, address = browse(owner), f"/tunnels/{logged.pk}/torque/"
    client.post(address)
    page = client.get(address).text
    assert ("A run learns" in page, 'hx-trigger="every 1s"' in page) == (False, True)
