"""A task is one entry of the registry, and a setting one field of its dataclass."""

from dataclasses import dataclass

import pytest

from projects.models import LogPart, Result
from workers.ml.settings import declared, setting
from workers.runs import registry, results
from workers.runs.registry import TASKS, TaskType, Work


@dataclass(frozen=True)
class Tender:
    metres: int = setting(100, "Length to bore", bounds=(1, 1000))


def estimate(run, progress):
    days = run.settings["metres"] / 10
    verdict = results.Verdict("Even rate", days, None, None, b"")
    results.save(run, None, verdict, {"days": days}, [])
    return f"{days:g} days."


def test_a_new_task_needs_no_other_change_and_no_rows(
    api, browse, owner, tunnel, work, monkeypatch
):
    task = TaskType(declared(Tender), lambda: Work(estimate), needs_rows=False)
    monkeypatch.setitem(TASKS, "tender", task)
    client, address = api(owner), f"/api/v1/tunnels/{tunnel.pk}/runs/"
    assert client.post(address, {"task": "tender", "metres": 0}).status_code == 400
    run = client.post(address, {"task": "tender", "metres": 250}).json()["id"]
    work()
    assert client.get(f"/api/v1/runs/{run}/").json()["result"]["report"] == {"days": 25}
    assert "25 days." in browse(owner).get(f"/runs/{run}/").text
    assert browse(owner).get("/compare/", {"task": "tender"}).status_code == 200


@pytest.mark.parametrize("task", ["torque", "ground"])
def test_the_form_has_every_setting_and_a_bare_button_keeps_the_defaults(
    browse, owner, logged, task
):
    logged.ground.create(start=0, end=1, spelling="II")
    client, address = browse(owner), f"/tunnels/{logged.pk}/{task}/"
    page = client.get(address).text
    assert [name for name in TASKS[task].settings if f'name="{name}"' not in page] == []
    client.post(address)
    assert logged.runs.get().settings == registry.complete(task, {})


def test_the_form_can_turn_smote_off(browse, owner, logged):
    browse(owner).post(f"/tunnels/{logged.pk}/ground/", {"smote": False, "min_variance": 0.05})
    settings = logged.runs.get().settings
    assert (settings["smote"], settings["min_variance"]) == (False, 0.05)


def test_the_study_refuses_a_setting_that_it_would_ignore(api, browse, owner, logged):
    sent = {"task": "torque_study", "test_rows": 50}
    refused = api(owner).post(f"/api/v1/tunnels/{logged.pk}/runs/", sent)
    assert "no setting called test_rows" in refused.json()["detail"]
    untouched = {"study": 1, "method": "default", "batch_rows": 10, "seed": 0, "go_live": "on"}
    browse(owner).post(f"/tunnels/{logged.pk}/torque/", untouched)
    assert logged.runs.get().task == "torque_study"


def test_what_a_newer_version_stored_is_refused_by_name(
    api, browse, owner, logged, finished, monkeypatch
):
    run, log = finished(logged), logged.logs.get()
    monkeypatch.setattr(Result, "FORMAT", Result.FORMAT - 1)
    LogPart.objects.update(format=2)
    for answer in (
        api(owner).get(f"/api/v1/runs/{run.pk}/"),
        browse(owner).get(f"/runs/{run.pk}/"),
        api(owner).get(f"/api/v1/logs/{log.pk}/original/"),
    ):
        assert (answer.status_code, "newer version" in answer.text) == (409, True)
