import re
from dataclasses import replace
from html import unescape

from projects.columns import take
from projects.simulation.drive import simulate
from tests.api.calls import table
from workers.demo import ground_csv, log_csv


def test_a_refresh_sends_only_what_has_changed(browse, owner, tunnel, upload):
    client = browse(owner)

    def next_refresh(page):
        return unescape(re.search(r'hx-get="([^"]*)"', page.text)[1])

    upload(tunnel, "Time,Ring,Torque\n2026-06-01 08:00,1,100\n")
    refresh = next_refresh(client.get(tunnel.get_absolute_url()))
    unchanged = client.get(refresh).text
    assert "Ring 1" in unchanged
    assert "<table" not in unchanged

    upload(tunnel, "Time,Ring,Torque\n2026-06-01 09:00,2,110\n")
    changed = client.get(refresh)
    assert "Ring 2" in changed.text
    assert "<table" in changed.text
    assert "<table" not in client.get(next_refresh(changed)).text

    upload(tunnel, "Time,Thrust\n2026-06-01 10:00,9000\n")
    assert client.get(refresh).headers["HX-Refresh"] == "true"


def test_predicted_classes_are_exported_by_name_and_drawn_past_the_study(
    api, browse, owner, tunnel, upload, finished
):
    drive = simulate(rings=70, step=120)
    early = drive.columns["ring"] <= 55

    def predicted_up_to():
        section = browse(owner).get(f"/tunnels/{tunnel.pk}/charts/section.json").json()
        return max(
            start + length
            for bars in section["data"]
            if bars["type"] == "bar"
            for strip, start, length in zip(bars["y"], bars["base"], bars["x"], strict=True)
            if strip == "Predicted"
        )

    upload(tunnel, log_csv(replace(drive, columns=take(drive.columns, early))))
    upload(tunnel, ground_csv(drive), kind="mapped")
    run = finished(tunnel, "ground", models=["logistic"], trials=1, label_delay=2)
    exported, classes = (
        table(api(owner).get(f"/api/v1/runs/{run.pk}/series.csv")),
        run.result.report["classes"],
    )
    assert set(exported["mapped"].drop_nulls()) >= set(exported["predicted"].drop_nulls()) > set()
    assert exported["mapped"][0] in classes
    last = exported.row(-1, named=True)
    assert last[f"probability:{last['predicted']}"] == last["confidence"]
    assert abs(predicted_up_to() - drive.columns["chainage"][early][-1]) < 3
    upload(tunnel, log_csv(replace(drive, columns=take(drive.columns, ~early))))
    assert abs(predicted_up_to() - drive.columns["chainage"][-1]) < 3
