"""Which run is live."""

from dataclasses import replace

import numpy as np
import pytest

from projects import jobs
from projects.ground import Ground
from projects.models import Job
from projects.simulation.drive import simulate
from tests.api.calls import QUICK_GROUND
from workers.demo import ground_csv, log_csv
from workers.jobs import upkeep
from workers.runs.start import start_run


def held_back(run):
    """Until the function that this returns is called, as if the run were slow."""
    gate = jobs.enqueue(run.tunnel, Job.Kind.GAINS, None)
    Job.objects.filter(pk=gate.pk).update(queue="none")
    run.job.waits_for.add(gate)
    return gate.delete


@pytest.mark.parametrize("newer", ["run", "choice"])
def test_an_older_slower_run_does_not_replace_a_newer_choice(
    api, owner, logged, finished, work, newer
):
    first = finished(logged)
    slow = start_run(logged, "torque", None, go_live=True)
    let_go = held_back(slow)
    chosen = finished(logged, go_live=True) if newer == "run" else first
    if newer == "choice":
        api(owner).post(f"/api/v1/runs/{first.pk}/go-live/")
        work()
    let_go()
    work()
    assert Job.objects.get(run=slow).status == "succeeded"
    assert logged.live_models.get().run == chosen


def test_labels_are_kept_until_they_change_by_any_means(tunnel, django_assert_num_queries):
    def label():
        ground = Ground(tunnel)
        return [*ground.classes, None][ground.mapped({"chainage": np.array([5.0])})[0]]

    assert label() is None
    tunnel.ground.create(start=0, end=10, spelling="III")
    assert label() == "III"
    with django_assert_num_queries(0):
        assert label() == "III"
    tunnel.ground.update(spelling="V")
    assert label() == "V"
    tunnel.ground.all().delete()
    assert label() is None


@pytest.fixture
def studied(tunnel, upload, finished):
    drive = simulate(rings=70, step=60)
    upload(tunnel, log_csv(drive))
    upload(tunnel, ground_csv(drive), kind="mapped")
    return finished(tunnel, "ground", **QUICK_GROUND)


def test_a_ground_model_goes_with_its_labels_and_says_so(api, browse, owner, tunnel, studied, work):
    client = api(owner)
    client.delete(f"/api/v1/logs/{tunnel.logs.get(kind='mapped').pk}/")
    work()
    answer = client.get(f"/api/v1/tunnels/{tunnel.pk}/ground/ahead/")
    assert answer.status_code == 409
    for text in (answer.text, browse(owner).get(f"/tunnels/{tunnel.pk}/ground/").text):
        assert "taken out of use, as ground labels were removed" in text
    assert client.post(f"/api/v1/runs/{studied.pk}/go-live/").status_code == 409


def test_only_a_label_that_it_may_have_learnt_from_refits_it(api, owner, tunnel, studied, work):
    client, first = api(owner), tunnel.ground.first()
    typed = {"tunnel": tunnel.pk, "start": 9000, "end": 9001, "spelling": "soil"}
    slip = client.post("/api/v1/ground-intervals/", typed).json()["id"]
    client.delete(f"/api/v1/ground-intervals/{slip}/")
    client.post(f"/api/v1/logs/{first.log_id}/import/")
    work()
    assert tunnel.live_models.get().run == studied
    first = tunnel.ground.first()
    client.patch(f"/api/v1/ground-intervals/{first.pk}/", {"end": (first.start + first.end) / 2})
    work()
    assert tunnel.live_models.get().run.pk > studied.pk


def test_a_ground_model_is_refitted_when_more_of_the_drive_is_mapped(
    api, owner, tunnel, upload, finished, work
):
    drive = simulate(rings=110, step=60)
    upload(tunnel, log_csv(drive))
    upload(tunnel, ground_csv(replace(drive, ground=drive.ground[:8])), kind="mapped")
    first, mapped_to = finished(tunnel, "ground", **QUICK_GROUND), drive.ground[7].end

    def live_after_mapping(rings):
        typed = {"start": mapped_to, "end": mapped_to + 1.5 * rings, "spelling": "soil"}
        api(owner).post("/api/v1/ground-intervals/", typed | {"tunnel": tunnel.pk})
        for _ in range(2):
            upkeep.sweep()
            work()
        return tunnel.live_models.get().run

    assert live_after_mapping(5) == first
    second = live_after_mapping(22)
    assert second.result.report["labelled"] == first.result.report["labelled"] + 22
    assert live_after_mapping(22) == second
