from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest
from django.urls import reverse

from projects.accounts.members import add_project
from projects.columns import take
from projects.ground import Ground
from projects.models import Job, Task, Tunnel
from projects.simulation.drive import simulate
from tests.api.calls import QUICK_GROUND
from workers.demo import ground_csv, log_csv

DRIVE = simulate(rings=3, step=20, seed=5)
SECOND = DRIVE.columns
INPUTS = ("thrust", "rpm", "advance_speed", "penetration")


def like(api, user, first, **more):
    sent = {"project": first.project_id, "name": "Second bore", "like": first.pk, **more}
    answer = api(user).post("/api/v1/tunnels/", sent)
    assert answer.status_code == 201, answer.text
    return Tunnel.objects.get(pk=answer.json()["id"])


def predicted(api, user, tunnel, task, rows):
    records = [{name: rows[name][n] for name in INPUTS} for n in range(len(rows["rpm"]))]
    answer = api(user).post(f"/api/v1/tunnels/{tunnel.pk}/{task}/predict/", {"rows": records})
    assert answer.status_code == 200, answer.text
    return answer.json()["predictions"]


def as_log(columns):
    return log_csv(replace(DRIVE, columns=columns))


def steady(columns, count=10):
    return take(columns, np.flatnonzero(columns["advance_speed"] > 10)[20 : 20 + count])


def test_it_takes_the_machine_mapping_tags_formulas_and_limits(api, owner, logged, drive):
    client, address = api(owner), f"/api/v1/tunnels/{logged.pk}/"
    machine = logged.project.machines.create(name="Mole", diameter=6.7)
    client.patch(
        address, {"machine": machine.pk, "tags": {"thrust": {"label": "Push"}}, "length": 900}
    )
    client.post(f"{address}formulas/", {"name": "Ratio", "expression": "[torque] / [thrust]"})
    for scope in ({}, {"first_ring": 2}, {"from_chainage": 5}):
        logged.thresholds.create(column="Ratio", above=0.5, **scope)
    new, beside = (
        like(api, owner, logged, ring_length=2),
        like(api, owner, logged, chainage_offset=10),
    )
    logged.refresh_from_db()
    assert (new.machine, new.mapping, new.label("thrust")) == (machine, logged.mapping, "Push")
    assert (new.row_count, new.length, new.ring_length) == (0, None, 2)
    assert [each.name for each in new.formulas.all()] == ["Ratio"]
    assert [each.from_chainage for each in new.thresholds.all()] == [None]
    assert [each.from_chainage for each in beside.thresholds.all()] == [None, 15]
    assert (logged.formulas.count(), logged.thresholds.count()) == (1, 3)


def test_it_predicts_torque_at_once_and_keeps_its_source_when_refitted(
    api, browse, owner, logged, finished, upload, work, sweep
):
    finished(logged)
    new, rows = like(api, owner, logged), steady(SECOND)
    assert not new.jobs.filter(status__in=Job.OPEN).exists()
    found = predicted(api, owner, new, "torque", rows)
    np.testing.assert_allclose([each["torque"] for each in found], rows["torque"], rtol=0.35)
    assert api(owner).get(f"/api/v1/tunnels/{new.pk}/torque/forecast/").json()["forecast"] == []
    first = new.runs.get()
    for address in (first.get_absolute_url(), reverse("torque", args=[new.pk]), "/compare/"):
        assert browse(owner).get(address).status_code == 200

    upload(new, as_log(take(SECOND, slice(60))))
    sweep()
    work()
    error = api(owner).get(f"/api/v1/tunnels/{new.pk}/torque/forecast/").json()["running_error"]
    assert (new.live_models.get().run, error["rows"] > 20) == (first, True)
    upload(new, as_log(SECOND))
    sweep()
    work()
    refitted = new.live_models.get().run
    assert refitted != first
    assert refitted.result.report["transfer"]["sources"][0]["reason"]["code"] == "whole_model"


def test_the_first_run_on_its_own_rows_goes_live_by_itself(api, owner, logged, finished, upload):
    finished(logged)
    upload(new := like(api, owner, logged), as_log(take(SECOND, slice(90))))
    assert finished(new) == new.live_models.get().run


def test_a_tunnel_that_has_not_been_run_is_run_first(api, owner, logged, work):
    newest = like(api, owner, like(api, owner, logged))
    work()
    assert logged.runs.filter(task=Task.TORQUE).count() == 1
    assert len(predicted(api, owner, newest, "torque", steady(SECOND))) == 10


def test_only_a_tunnel_of_the_same_project_can_be_named(api, owner, outsider, logged):
    for user, status in ((outsider, 404), (owner, 400)):
        sent = {"project": add_project(user, "Other").pk, "name": "New", "like": logged.pk}
        assert api(user).post("/api/v1/tunnels/", sent).status_code == status
    new = like(api, owner, logged)
    assert api(owner).patch(f"/api/v1/tunnels/{logged.pk}/", {"like": new.pk}).status_code == 400


def design(tunnel):
    return [(each.start, each.end, each.spelling) for each in tunnel.ground.filter(source="design")]


def test_a_second_bore_expects_the_first_one_s_ground(api, browse, owner, logged, drive, work):
    logged.ground.create(start=500, end=510, spelling="IV")
    logged.ground.create(start=510, end=520, spelling="II", source="design")
    logged.ground.create(axis="ring", start=2, end=3, spelling="III")
    assert design(like(api, owner, logged)) == []
    page = {"name": "Twin", "second_bore": "on", "offset": 100}
    assert browse(owner).post(reverse("add-like", args=[logged.pk]), page).status_code == 302
    twin = Tunnel.objects.get(name="Twin")
    rings = drive.columns["chainage"][np.isin(drive.columns["ring"], (2, 3))] + 100
    by_ring, by_chainage = design(twin)
    assert by_ring == (
        pytest.approx(rings.min(), abs=0.1),
        pytest.approx(rings.max(), abs=0.1),
        "III",
    )
    assert by_chainage == (600, 610, "IV")
    assert not Ground(twin).has("mapped")

    api(owner).patch(f"/api/v1/tunnels/{twin.pk}/", {"chainage_offset": -20})
    logged.ground.create(start=530, end=540, spelling="V")
    browse(owner).post(reverse("renew-profile", args=[twin.pk]))
    assert design(twin)[1:] == [(480, 490, "IV"), (510, 520, "V")]


def test_the_two_bores_are_overlaid_by_chainage(api, browse, owner, logged, drive, upload):
    twin = like(api, owner, logged, chainage_offset=100)
    upload(twin, as_log(SECOND | {"chainage": SECOND["chainage"] + 100}))
    assert f"Overlay {logged.name}" in browse(owner).get(reverse("explorer", args=[twin.pk])).text
    asked = {"channel": "torque", "axis": "chainage", "overlay": 1}
    chart = browse(owner).get(reverse("chart", args=[twin.pk, "channels"]), asked).json()
    first, own = go.Figure(chart["data"], chart["layout"]).data
    assert (first.name, own.name) == (logged.name, "Cutterhead torque")
    assert max(first.x) == pytest.approx(drive.columns["chainage"].max() + 100, abs=0.1)


def test_it_predicts_ground_from_its_first_row(
    api, browse, owner, tunnel, upload, work, finished, sweep
):
    drive = simulate(rings=70, step=60)
    upload(tunnel, log_csv(drive))
    upload(tunnel, ground_csv(drive), kind="mapped")
    finished(tunnel, "ground", **QUICK_GROUND)
    new, rows = like(api, owner, tunnel), steady(SECOND)
    found, theirs = (predicted(api, owner, each, "ground", rows) for each in (new, tunnel))
    assert found[-1]["probabilities"].keys() == theirs[-1]["probabilities"].keys()
    assert all(each["unsure"] for each in found)
    run = new.runs.get(task=Task.GROUND)
    charts = ("section", "tuning", "importance", "beeswarm", "correlation", "calibration")
    addresses = [
        *(reverse(page, args=[new.pk]) for page in ("tunnel", "ground", "labels")),
        *(reverse("run-chart", args=[run.pk, name]) for name in charts),
        run.get_absolute_url(),
    ]
    assert {browse(owner).get(address).status_code for address in addresses} == {200}
    upload(new, as_log(SECOND))
    sweep()
    work()
    assert new.live_models.get(task=Task.GROUND).run == run
    assert {browse(owner).get(address).status_code for address in addresses} == {200}
    assert api(owner).get(f"/api/v1/runs/{run.pk}/series.csv").status_code == 200
    section = browse(owner).get(reverse("chart", args=[new.pk, "section"])).text
    assert "Predicted" in section
