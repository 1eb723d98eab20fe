from dataclasses import replace
from unittest import mock

import numpy as np
import plotly.graph_objects as go
import pytest
from django.db import IntegrityError

from projects.columns import take
from projects.drive.boring import boring
from projects.models import Result, Run
from projects.simulation.drive import simulate
from tests.api.calls import QUICK_GROUND, records, send_file, table
from workers.demo import ground_csv, log_csv
from workers.torque import whatif


def only(drive, rows):
    return replace(drive, columns=take(drive.columns, rows))


def test_the_first_run_goes_live_and_predicting_stores_nothing(api, owner, logged, drive, work):
    client, address = api(owner), f"/api/v1/tunnels/{logged.pk}"
    rows = records(drive.columns, slice(40, 45), without=["torque", "time"])
    assert client.post(f"{address}/torque/predict/", {"rows": rows}).status_code == 409
    started = client.post(f"{address}/runs/", {"task": "torque"})
    assert started.status_code == 202
    assert client.post(f"{address}/torque/predict/", {"rows": rows})["Retry-After"]
    work()
    run = client.get(f"/api/v1/runs/{started.json()['id']}/").json()
    assert run["live"]
    assert "last-value" in [score["method"] for score in run["result"]["report"]["scores"]]
    said = client.post(f"{address}/torque/predict/", {"rows": rows}).json()["predictions"]
    assert [each["low"] < each["torque"] < each["high"] for each in said] == [True] * 5
    assert client.get(f"{address}/").json()["row_count"] == logged.row_count
    assert client.get(f"{address}/torque/forecast/").json()["forecast"][0]["rows"] == 1
    assert client.get(f"{address}/torque/what-if/").json()["now"]["torque"] > 0


def test_the_what_if_map_is_fitted_again_only_when_rows_arrive(api, owner, tunnel, upload, drive):
    address, half = f"/api/v1/tunnels/{tunnel.pk}/torque/what-if/", len(drive.columns["time"]) // 2
    upload(tunnel, log_csv(only(drive, slice(half))))
    with mock.patch.object(whatif, "what_if", wraps=whatif.what_if) as fit:
        first = api(owner).get(address).json()
        assert api(owner).get(address).json() == first
        assert fit.call_count == 1
        upload(tunnel, log_csv(only(drive, slice(half, None))))
        assert api(owner).get(address).json()["now"] != first["now"]


def test_the_what_if_map_takes_the_run_s_response_to_the_face(
    api, owner, tunnel, upload, drive, finished
):
    address, half = f"/api/v1/tunnels/{tunnel.pk}/torque/what-if/", len(drive.columns["time"]) // 2
    upload(tunnel, log_csv(only(drive, slice(half))))
    alone = api(owner).get(address).json()
    finished(tunnel)
    with mock.patch.object(whatif, "learn", side_effect=AssertionError):
        assert api(owner).get(address).json() == alone
        upload(tunnel, log_csv(only(drive, slice(half, None))))
        assert api(owner).get(address).json()["now"] != alone["now"]


@pytest.mark.parametrize("method", ["default", "trls-svr"])
def test_the_live_endpoint_gives_the_numbers_of_the_replay(
    api, owner, project, upload, drive, finished, method
):
    """Two runs learn from the same history. One replays 50 more rows than the other is given."""
    client, drive = api(owner), only(drive, boring(drive.columns))
    count = len(drive.columns["torque"])
    whole, growing = (project.tunnels.create(name=name) for name in ("Whole", "Growing"))
    upload(whole, log_csv(drive))
    upload(growing, log_csv(only(drive, slice(-50))))
    replay = finished(whole, method=method, test_rows=150, sources=[])
    finished(growing, method=method, test_rows=100, sources=[])
    address, said = f"/api/v1/tunnels/{growing.pk}", []
    for start in range(count - 50, count, 10):
        rows = slice(start, start + 10)
        unknown = records(drive.columns, rows, without=["torque"])
        said += client.post(f"{address}/torque/predict/", {"rows": unknown}).json()["predictions"]
        client.post(f"{address}/rows/", {"rows": records(drive.columns, rows)})
    replayed = table(client.get(f"/api/v1/runs/{replay.pk}/series.csv"))[-50:]
    for ours, theirs in (("torque", "predicted"), ("low", "low"), ("high", "high")):
        assert [each[ours] for each in said] == pytest.approx(replayed[theirs].to_list(), rel=1e-9)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (
            "Ring,Torque,Thrust\n" + "".join(f"{n},{900 + n},8000\n" for n in range(9)),
            "Upload more",
        ),
        ("Ring,Thrust\n" + "".join(f"{n},{8000 + n}\n" for n in range(99)), "no torque column"),
        (
            "Ring,Torque,Thrust\n" + "".join(f"{n},900,{8000 + n}\n" for n in range(99)),
            "never changes",
        ),
    ],
    ids=["small", "no torque", "constant"],
)
def test_a_log_that_cannot_teach_gets_a_sentence(api, owner, tunnel, upload, work, log, words):
    upload(tunnel, log)
    job = api(owner).post(f"/api/v1/tunnels/{tunnel.pk}/runs/", {"task": "torque"}).json()["job"]
    work()
    ended = api(owner).get(f"/api/v1/jobs/{job}/").json()
    assert ended["status"] == "failed"
    assert words in ended["message"]


def test_an_editor_can_go_back_to_an_earlier_run(api, editor, logged, finished, work):
    first, second = finished(logged), finished(logged, method="trls-svr")
    for run in (second, first):
        assert api(editor).post(f"/api/v1/runs/{run.pk}/go-live/").status_code == 202
        work()
        assert logged.live_models.get().run == run
    for changed in (
        lambda: Run.objects.update(task="ground"),
        lambda: Result.objects.update(score=0),
    ):
        with pytest.raises(IntegrityError):
            changed()


def test_a_model_is_refitted_once_the_drive_has_outgrown_it(
    api, owner, tunnel, upload, drive, finished, sweep, work
):
    upload(tunnel, log_csv(only(drive, slice(120))))
    first = finished(tunnel)
    sweep()
    assert tunnel.runs.count() == 1
    api(owner).post(
        f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": records(drive.columns, slice(120, 700))}
    )
    sweep()
    work()
    assert tunnel.live_models.get().run.pk > first.pk


def test_a_ground_model_is_refitted_once_the_drive_has_doubled(
    tunnel, upload, finished, sweep, work
):
    drive = simulate(rings=140, step=120)
    upload(tunnel, ground_csv(replace(drive, ground=drive.ground[:6])), kind="mapped")
    runs = []
    for share in (0.45, 0.8, 1):
        upload(tunnel, log_csv(only(drive, slice(int(share * len(drive.columns["ring"]))))))
        if not runs:
            finished(tunnel, "ground", **QUICK_GROUND)
        sweep()
        work()
        runs.append(tunnel.live_models.get().run_id)
    assert runs[0] == runs[1] < runs[2]


def test_a_model_that_cannot_be_loaded_is_fitted_again(api, owner, logged, finished, work):
    first, address = finished(logged), f"/api/v1/tunnels/{logged.pk}/torque/forecast/"
    logged.live_models.update(state=b"of another format")
    assert api(owner).get(address).status_code == 503
    work()
    assert api(owner).get(address).json()["run"] > first.pk


def test_the_papers_study_scores_its_rivals_beside_the_last_value(
    browse, owner, tunnel, upload, drive, finished
):
    upload(tunnel, log_csv(only(drive, np.flatnonzero(boring(drive.columns))[:260])))
    run = finished(tunnel, "torque_study")
    page = browse(owner).get(run.get_absolute_url()).text
    assert all(name in page for name in ("LSTM", "Lasso", "Random forest", "Repeat the last value"))
    sweep = browse(owner).get(f"/runs/{run.pk}/charts/sweep.json?of=2").json()
    assert go.Figure(sweep["data"], sweep["layout"]).data[0].y
    assert not tunnel.live_models.exists()


def test_labels_lead_to_a_ground_prediction(api, owner, tunnel, upload, work):
    drive, client, address = simulate(rings=90, step=60), api(owner), f"/api/v1/tunnels/{tunnel.pk}"
    upload(tunnel, log_csv(drive))
    job = client.post(f"{address}/runs/", {"task": "ground", **QUICK_GROUND}).json()["job"]
    work()
    assert "label" in client.get(f"/api/v1/jobs/{job}/").json()["message"]

    assert (
        send_file(client, f"tunnels/{tunnel.pk}/ground-labels/", ground_csv(drive)).status_code
        == 202
    )
    started = client.post(f"{address}/runs/", {"task": "ground", **QUICK_GROUND}).json()
    work()
    assert client.get(f"/api/v1/jobs/{started['job']}/").json()["status"] == "succeeded"
    report = client.get(f"/api/v1/runs/{started['id']}/").json()["result"]["report"]
    assert report["summary"].startswith("On the last stretch, macro-F1 is")
    rows = records(drive.columns, slice(10, 14), without=["time", "ring", "chainage"])
    said = client.post(f"{address}/ground/predict/", {"rows": rows}).json()["predictions"]
    assert [sum(each["probabilities"].values()) for each in said] == pytest.approx(
        [1] * 4, abs=1e-3
    )
    assert all(each["label"] in each["probabilities"] for each in said)
    assert [each["ahead"] for each in client.get(f"{address}/ground/ahead/").json()["ahead"]] == [
        0,
        1,
        3,
        5,
    ]
    run = f"/api/v1/runs/{started['id']}"
    assert client.get(f"{run}/trials/").json()["leaderboard"][0]["trials"] == 1
    assert "80" in client.get(f"{run}/explanation/?axis=ring&place=80").json()["sentences"][0]


def test_a_setting_of_another_task_is_refused(api, owner, logged):
    refused = api(owner).post(
        f"/api/v1/tunnels/{logged.pk}/runs/", {"task": "torque", "preset": "quick"}
    )
    assert "no setting called preset" in refused.json()["detail"]
