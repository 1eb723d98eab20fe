"""Whatever can be removed can be restored for 30 days, by the role that may remove it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from projects import deletion
from projects.models import GroundInterval, Log, LogPart
from tests.api.calls import body, send_file
from tests.logs.rows import drive, records_of, text_of

LABELS = "From,To,Class\n500,502,II\n502,510,IV\n"


def listed(client, kind, **query):
    return [each["id"] for each in client.get(f"/api/v1/{kind}/", query).json()["results"]]


def test_a_removed_log_comes_back_with_its_original_and_its_rows(api, editor, tunnel, upload, work):
    client, rows = api(editor), drive(80)
    original = text_of(rows)
    log = upload(tunnel, original).log
    # The earlier log's values stand, also once it has been away.
    upload(tunnel, text_of(rows | {"torque": rows["torque"] + 1}), "later.csv")
    export = f"/api/v1/tunnels/{tunnel.pk}/rows.csv"
    before = body(client.get(export))

    client.delete(f"/api/v1/logs/{log.pk}/")
    work()
    assert body(client.get(export)) != before
    assert client.get(f"/api/v1/logs/{log.pk}/original/").status_code == 404
    assert listed(client, "logs", deleted="true") == [log.pk]

    assert client.post(f"/api/v1/logs/{log.pk}/restore/").status_code == 202
    work()
    assert body(client.get(export)) == before
    assert body(client.get(f"/api/v1/logs/{log.pk}/original/")) == original.encode()


def test_a_feed_goes_on_while_its_log_of_the_day_is_removed_and_restored(api, editor, tunnel, work):
    client, rows = api(editor), records_of(drive(30))

    def post(batch):
        return client.post(f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": batch}).status_code

    post(rows[:10])
    [log] = listed(client, "logs")
    client.delete(f"/api/v1/logs/{log}/")
    work()
    post(rows[10:20])
    client.post(f"/api/v1/logs/{log}/restore/")
    work()
    assert post(rows[20:]) == 200
    assert client.get(f"/api/v1/tunnels/{tunnel.pk}/").json()["row_count"] == 30


def test_a_machine_goes_back_to_the_tunnels_that_have_no_other(api, editor, project, tunnel):
    client = api(editor)
    old, new = (project.machines.create(name=name, max_torque=5000) for name in "AB")
    second = project.tunnels.create(name="Second")
    project.tunnels.update(machine=old)
    assert client.delete(f"/api/v1/machines/{old.pk}/").status_code == 204
    assert client.get(f"/api/v1/tunnels/{tunnel.pk}/").json()["machine"] is None
    client.patch(f"/api/v1/tunnels/{second.pk}/", {"machine": new.pk})
    assert client.post(f"/api/v1/machines/{old.pk}/restore/").json()["max_torque"] == 5000
    assert dict(project.tunnels.values_list("pk", "machine")) == {
        tunnel.pk: old.pk,
        second.pk: new.pk,
    }


def test_a_label_file_comes_back_without_the_intervals_removed_before(api, editor, tunnel, work):
    client = api(editor)
    [log] = send_file(client, f"tunnels/{tunnel.pk}/ground-labels/", LABELS).json()["logs"]
    work()
    first, second = listed(client, "ground-intervals")
    client.delete(f"/api/v1/ground-intervals/{first}/")
    client.delete(f"/api/v1/logs/{log}/")
    work()
    assert listed(client, "ground-intervals", deleted="true") == []
    client.post(f"/api/v1/logs/{log}/restore/")
    work()
    assert listed(client, "ground-intervals") == [second]
    client.post(f"/api/v1/ground-intervals/{first}/restore/")
    assert listed(client, "ground-intervals") == [first, second]


@pytest.mark.parametrize(
    ("page", "folder"),
    [("limits", "thresholds"), ("ground/labels", "intervals"), ("data", "logs")],
)
def test_the_page_that_listed_it_offers_it_back(browse, editor, viewer, logged, work, page, folder):
    pk = {
        "thresholds": logged.thresholds.create(column="torque", above=1).pk,
        "intervals": logged.ground.create(start=0, end=1, spelling="II").pk,
        "logs": logged.logs.get().pk,
    }[folder]
    client, address, button = browse(editor), f"/tunnels/{logged.pk}/{page}/", f"/{folder}/{pk}/"
    client.post(f"{button}remove/")
    work()
    assert f"{button}restore/" in client.get(address).text
    assert "restore/" not in browse(viewer).get(address).text
    client.post(f"{button}restore/")
    work()
    assert "restore/" not in client.get(address).text


def test_after_30_days_it_is_erased(api, editor, tunnel, upload, work):
    client = api(editor)
    old, recent = (upload(tunnel, LABELS + end, kind="mapped").log.pk for end in ("", "\n"))
    for log in (old, recent):
        client.delete(f"/api/v1/logs/{log}/")
    work()
    Log.with_removed.filter(pk=old).update(deleted_at=timezone.now() - timedelta(days=31))
    assert client.post(f"/api/v1/logs/{old}/restore/").status_code == 404
    deletion.purge()
    for model in (LogPart.objects, GroundInterval.with_removed):
        assert set(model.values_list("log", flat=True)) == {recent}
