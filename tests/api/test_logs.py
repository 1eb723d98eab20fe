import io
import json
import zipfile

import polars as pl
import pytest

from tests.api.calls import body, send_file, table

LOG = "When;Tag 1;Tag 2\n2026-03-01 08:00:00;1,5;9000\n2026-03-01 08:00:05;1,75;9100\n"
MAPPING = {"When": "time", "Tag 1": {"channel": "torque", "unit": "MN*m"}, "Tag 2": "thrust"}


def test_a_new_account_gets_from_nothing_to_stored_rows(api, outsider, work):
    client = api(outsider)
    project = client.post("/api/v1/projects/", {"name": "Link"}).json()["id"]
    tunnel = client.post("/api/v1/tunnels/", {"project": project, "name": "East"}).json()["id"]
    accepted = send_file(client, f"tunnels/{tunnel}/logs/", LOG, mapping=json.dumps(MAPPING))
    assert accepted.status_code == 202
    job = f"/api/v1/jobs/{accepted.json()['job']}/"
    assert client.get(job).json()["status"] == "queued"
    work()
    assert client.get(job).json()["status"] == "succeeded"
    assert client.get(f"/api/v1/tunnels/{tunnel}/").json()["row_count"] == 2
    assert body(client.get(f"/api/v1/tunnels/{tunnel}/rows.csv", HTTP_ACCEPT="text/csv")) == (
        b"time,torque,thrust\n"
        b"2026-03-01T08:00:00+00:00,1500.0,9000.0\n"
        b"2026-03-01T08:00:05+00:00,1750.0,9100.0\n"
    )
    [log] = accepted.json()["logs"]
    assert body(client.get(f"/api/v1/logs/{log}/original/")) == LOG.encode()


def test_a_zip_of_logs_and_a_mapping_sent_as_a_file_are_taken(api, owner, tunnel, work):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("b.csv", LOG.replace("08:00", "09:00"))
        files.writestr("a.csv", LOG)
    mapping = io.BytesIO(json.dumps(MAPPING).encode())
    send_file(
        api(owner), f"tunnels/{tunnel.pk}/logs/", archive.getvalue(), "a.zip", mapping=mapping
    )
    work()
    rows = table(api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/rows.csv"))
    assert rows["torque"].to_list() == [1500, 1750, 1500, 1750]


@pytest.mark.parametrize(
    ("mapping", "words"),
    [("{", "valid JSON"), ('{"a": "tork"}', "unknown channel"), ("[]", "object")],
)
def test_a_bad_mapping_is_refused_before_anything_is_kept(api, owner, tunnel, mapping, words):
    refused = send_file(api(owner), f"tunnels/{tunnel.pk}/logs/", LOG, mapping=mapping)
    assert refused.status_code == 400
    assert words in refused.json()["detail"]
    assert not tunnel.logs.exists()


def test_a_held_log_is_previewed_imported_mended_and_removed(api, owner, tunnel, work):
    client = api(owner)
    [log] = send_file(client, f"tunnels/{tunnel.pk}/logs/", LOG, hold=True).json()["logs"]
    seen = client.post(f"/api/v1/logs/{log}/preview/", {"mapping": MAPPING}).json()
    assert [column["channel"] for column in seen["columns"]] == ["time", "torque", "thrust"]
    assert not tunnel.jobs.exists()

    def torque_after(response):
        assert response.status_code == 202
        work()
        rows = client.get(f"/api/v1/tunnels/{tunnel.pk}/rows/").json()["rows"]
        return [row["torque"] for row in rows]

    address = f"/api/v1/logs/{log}/"
    assert torque_after(client.post(f"{address}import/", {"mapping": MAPPING})) == [1500, 1750]
    swapped = {"Tag 1": None, "Tag 2": "torque"}
    assert torque_after(client.post(f"{address}import/", {"mapping": swapped})) == [9000, 9100]
    assert torque_after(client.delete(address)) == []


def test_an_unclear_date_is_asked_about_and_can_be_answered(api, owner, tunnel, work):
    client, log = api(owner), "Time,Torque\n01/02/2026 08:00,100\n01/02/2026 08:01,110\n"
    job = send_file(client, f"tunnels/{tunnel.pk}/logs/", log).json()["job"]
    work()
    assert client.get(f"/api/v1/jobs/{job}/").json()["question"]["option"] == "day_first"
    send_file(client, f"tunnels/{tunnel.pk}/logs/", log, day_first=True)
    work()
    assert (
        table(client.get(f"/api/v1/tunnels/{tunnel.pk}/rows.csv"))["time"][0][:10] == "2026-02-01"
    )


def test_a_cancelled_import_stores_nothing(api, owner, tunnel, work):
    client = api(owner)
    job = send_file(client, f"tunnels/{tunnel.pk}/logs/", "Ring,Torque\n1,100\n").json()["job"]
    assert client.post(f"/api/v1/jobs/{job}/cancel/").json()["status"] == "cancelled"
    work()
    assert client.get(f"/api/v1/tunnels/{tunnel.pk}/").json()["row_count"] == 0


def test_every_export_holds_the_stored_rows(api, owner, logged, drive):
    client, address = api(owner), f"/api/v1/tunnels/{logged.pk}"
    rows = table(client.get(f"{address}/rows.csv?state=true"))
    assert rows["torque"].to_list() == drive.columns["torque"].tolist()
    assert set(rows["boring_state"]) == {"stopped", "starting", "steady", "stopping"}
    parquet = pl.read_parquet(io.BytesIO(body(client.get(f"{address}/rows.parquet"))))
    assert parquet["torque"].equals(rows["torque"])
    bored = rows.filter(pl.col("boring_state") != "stopped")
    means = bored.group_by("ring").agg(pl.mean("torque")).sort("ring")["torque"].to_list()
    assert table(client.get(f"{address}/rings.csv"))["torque_mean"].to_list() == pytest.approx(
        means
    )
    workbook = pl.read_excel(
        io.BytesIO(body(client.get(f"{address}/rings.xlsx"))), engine="openpyxl"
    )
    assert workbook["torque_mean"].to_list() == pytest.approx(means)
    assert len(table(client.get(f"{address}/cycles.csv"))) == 6


def test_an_empty_tunnel_exports_tables_without_rows(api, owner, tunnel):
    client, address = api(owner), f"/api/v1/tunnels/{tunnel.pk}"
    assert body(client.get(f"{address}/rows.csv")).strip() == b""
    assert pl.read_parquet(io.BytesIO(body(client.get(f"{address}/rows.parquet")))).is_empty()
    assert zipfile.is_zipfile(io.BytesIO(body(client.get(f"{address}/rings.xlsx"))))
    for name in ("rings", "cycles"):
        assert table(client.get(f"{address}/{name}.csv"))["torque_mean"].is_empty()
