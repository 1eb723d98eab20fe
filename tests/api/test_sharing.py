import re

import polars as pl
import pytest
from django.urls import reverse

from projects.accounts.members import add_project
from projects.simulation.drive import simulate
from tests.api.calls import body, send_file, table
from workers.demo import log_csv
from workers.runs import gains


@pytest.fixture
def w0(logged, finished):
    return finished(logged).knowledge


@pytest.fixture
def rival(outsider, upload):
    """A new tunnel of another contractor."""
    tunnel = add_project(outsider, "Rival").tunnels.create(name="West drive")
    upload(tunnel, log_csv(simulate(4.5, rings=2, step=20, seed=3)))
    return tunnel


def traces(api, browse, user, tunnel):
    """Everything that might name a source to this user."""
    calls = ("knowledge/", "gains/", "shares/", "tunnels/", "portfolio/")
    pages = (f"/projects/{tunnel.project_id}/knowledge/", f"/tunnels/{tunnel.pk}/torque/")
    heat = browse(user).get("/compare/").text.partition('id="gains"')[2]
    answers = [api(user).get(f"/api/v1/{call}") for call in calls] + [
        browse(user).get(p) for p in pages
    ]
    assert {answer.status_code for answer in answers} == {200}
    return heat + "".join(answer.text for answer in answers)


def assert_out_of_reach(api, browse, user, tunnel, w0, finished):
    client = api(user)
    assert w0.name not in re.sub(".* was withdrawn on .*", "", traces(api, browse, user, tunnel))
    assert client.get("/api/v1/gains/").json()["count"] == 0
    assert client.get(f"/api/v1/knowledge/{w0.pk}/").status_code == 404
    for named in ({"sources": [w0.source_id]}, {"knowledge": [w0.pk]}):
        refused = client.post(f"/api/v1/tunnels/{tunnel.pk}/runs/", {"task": "torque", **named})
        assert refused.status_code == 400
    runs = tunnel.runs.count()
    browse(user).post(f"/tunnels/{tunnel.pk}/torque/from/{w0.pk}/")
    browse(user).post(f"/tunnels/{tunnel.pk}/torque/", {"knowledge": w0.pk})
    assert tunnel.runs.count() == runs
    assert finished(tunnel).result.sources == []


def test_a_w0_is_in_reach_only_while_it_is_shared(
    api, browse, owner, outsider, w0, rival, finished, work
):
    assert_out_of_reach(api, browse, outsider, rival, w0, finished)

    share = api(owner).post("/api/v1/shares/", {"knowledge": w0.pk, "code": rival.project.code})
    assert share.status_code == 201
    gains.start(outsider)
    run = finished(rival, go_live=True)
    assert [source["id"] for source in run.result.sources] == [w0.pk]
    assert w0.name in traces(api, browse, outsider, rival)
    assert api(outsider).get("/api/v1/gains/").json()["count"] == 1
    for door in (f"tunnels/{w0.source_id}/", f"runs/{w0.run_id}/", f"knowledge/{w0.pk}/file/"):
        assert api(outsider).get(f"/api/v1/{door}").status_code == 404
    passed_on = {"knowledge": w0.pk, "code": add_project(outsider, "Third").code}
    assert api(outsider).post("/api/v1/shares/", passed_on).status_code == 404

    assert api(owner).delete(f"/api/v1/shares/{share.json()['id']}/").status_code == 204
    assert not rival.live_models.exists()
    work()
    runs = rival.runs.count()
    refused = api(outsider).post(f"/api/v1/runs/{run.pk}/go-live/")
    assert (refused.status_code, rival.runs.count()) == (409, runs)
    assert "was withdrawn" in refused.json()["detail"]
    assert rival.live_models.get().run.result.sources == []
    assert_out_of_reach(api, browse, outsider, rival, w0, finished)
    for project in (w0.project, rival.project):
        trail = " ".join(project.events.values_list("what", flat=True))
        assert "Shared the w0" in trail
        assert "Withdrew the w0" in trail


def test_a_tunnels_own_w0_carries_nothing_of_what_it_was_lent(api, owner, w0, rival, finished):
    api(owner).post("/api/v1/shares/", {"knowledge": w0.pk, "code": rival.project.code})
    lent, alone = finished(rival, knowledge=[w0.pk]), finished(rival, sources=[])
    assert lent.knowledge.sha256 == alone.knowledge.sha256


def test_owning_both_projects_shares_nothing_by_itself(api, owner, w0, rival):
    rival.project.memberships.create(user=owner, role="owner")
    asked = {"task": "torque", "sources": [w0.source_id]}
    assert "shares" in api(owner).post(f"/api/v1/tunnels/{rival.pk}/runs/", asked).json()["detail"]


def test_a_run_outlives_its_source(api, browse, owner, outsider, w0, rival, finished):
    api(owner).post("/api/v1/shares/", {"knowledge": w0.pk, "code": rival.project.code})
    run, address = (
        finished(rival, sources=[w0.source_id]),
        f"/api/v1/tunnels/{rival.pk}/torque/forecast/",
    )
    before = api(outsider).get(address).json()
    w0.project.delete()
    assert api(outsider).get(address).json() == before
    assert "East drive" in browse(outsider).get(run.get_absolute_url()).text


def test_a_source_that_has_not_run_yet_is_run_first(logged, upload, finished):
    new = logged.project.tunnels.create(name="New")
    upload(new, log_csv(simulate(4.5, rings=1, step=20)))
    assert [each["name"] for each in finished(new, sources=[logged.pk]).result.sources] == [
        logged.name
    ]


def test_a_w0_moves_as_a_file_that_holds_no_row(api, owner, outsider, w0, rival, finished):
    file = body(api(owner).get(f"/api/v1/knowledge/{w0.pk}/file/"))
    rows = table(api(owner).get(f"/api/v1/tunnels/{w0.source_id}/rows.csv")).filter(
        pl.col("advance_speed") > 10
    )
    for name in ("torque", "thrust"):
        for reading in rows[name].to_numpy():
            assert reading.tobytes() not in file
            assert f"{reading:.2f}"[:-1].encode() not in file
    client, project = api(outsider), rival.project_id
    assert send_file(client, "knowledge/", file[:-9], project=project).status_code == 400
    imported = send_file(client, "knowledge/", file, "From abroad.w0", project=project).json()
    assert [each["name"] for each in finished(rival).result.sources] == ["From abroad"]
    assert client.delete(f"/api/v1/knowledge/{imported['id']}/").status_code == 204


@pytest.fixture
def sister(outsider, upload):
    """Another contractor's tunnel, of the same kind of machine as `logged`."""
    tunnel = add_project(outsider, "Sister").tunnels.create(name="Second bore")
    upload(tunnel, log_csv(simulate(6.7, rings=1, step=20, seed=3)))
    return tunnel


def taken(run):
    return run.result.report["transfer"]["sources"][0]["reason"]["code"]


def test_the_whole_model_crosses_only_while_the_owner_gives_it(
    api, owner, outsider, w0, sister, finished, work
):
    def share(**whole):
        sent = {"knowledge": w0.pk, "code": sister.project.code, **whole}
        return api(owner).post("/api/v1/shares/", sent).json()["whole"]

    assert share() is False
    assert taken(finished(sister)) == "law_alone"
    assert share(whole=True) is True
    run = finished(sister, go_live=True)
    assert taken(run) == "whole_model"
    assert share(whole=False) is False
    assert not sister.live_models.exists()
    work()
    assert taken(sister.live_models.get().run) == "law_alone"
    assert api(outsider).post(f"/api/v1/runs/{run.pk}/go-live/").status_code == 409
    assert w0.project.events.filter(what__contains="with its whole model").count() == 2


def test_the_share_page_says_what_each_choice_reveals(browse, owner, w0, sister):
    address = reverse("share", args=[w0.pk])
    page = browse(owner).get(address).text
    assert "by how many per cent torque moves" in page
    assert "their usual levels and ranges" in page
    browse(owner).post(address, {"code": sister.project.code, "whole": "yes"})
    assert w0.shares.get().whole


def test_a_file_is_the_law_unless_the_whole_model_is_asked_for(
    api, owner, outsider, w0, sister, finished
):
    address = f"/api/v1/knowledge/{w0.pk}/file/"
    law, whole = (body(api(owner).get(address, asked)) for asked in ({}, {"whole": "true"}))
    assert (len(law) < 1000, b'"model"' in law, b'"model"' in whole) == (True, False, True)
    send_file(api(outsider), "knowledge/", whole, project=sister.project_id)
    assert taken(finished(sister)) == "whole_model"


def test_a_model_of_few_rows_cannot_leave_whole(api, owner, tunnel, upload, sister, finished):
    upload(tunnel, log_csv(simulate(4.5, rings=3, step=60)))
    small = finished(tunnel).knowledge
    sent = {"knowledge": small.pk, "code": sister.project.code, "whole": True}
    assert "200 boring rows" in api(owner).post("/api/v1/shares/", sent).json()["detail"]
    assert api(owner).get(f"/api/v1/knowledge/{small.pk}/file/?whole=true").status_code == 400


def test_a_tunnel_never_starts_from_its_own_w0(api, owner, logged, w0, finished):
    for file in (bytes(w0.data), body(api(owner).get(f"/api/v1/knowledge/{w0.pk}/file/"))):
        send_file(api(owner), "knowledge/", file, project=logged.project_id)
    assert finished(logged).result.sources == []


@pytest.mark.parametrize("kind", ["tunnels", "projects"])
def test_deleting_the_giver_withdraws_its_share_in_the_open(
    api, browse, owner, outsider, w0, rival, finished, work, kind
):
    giver = f"/api/v1/{kind}/{w0.source_id if kind == 'tunnels' else w0.project_id}/"
    api(owner).post("/api/v1/shares/", {"knowledge": w0.pk, "code": rival.project.code})
    assert finished(rival).result.sources

    api(owner).delete(giver)
    work()
    assert rival.live_models.get().run.result.sources == []
    assert "was withdrawn" in browse(outsider).get(f"/projects/{rival.project_id}/knowledge/").text
    if kind == "tunnels":
        page = browse(owner).get(f"/projects/{w0.project_id}/knowledge/").text
        assert re.search(
            r"its tunnel was deleted.*Rival <small>law alone</small>\s+<small>withdrawn",
            page,
            re.DOTALL,
        )

    api(owner).post(f"{giver}restore/")
    assert api(outsider).get(f"/api/v1/knowledge/{w0.pk}/").status_code == 200


def test_a_giver_does_not_learn_the_recipients_later_names(api, browse, owner, outsider, w0, rival):
    share = api(owner).post("/api/v1/shares/", {"knowledge": w0.pk, "code": rival.project.code})
    api(outsider).patch(f"/api/v1/projects/{rival.project_id}/", {"name": "Secret bid"})
    api(owner).delete(f"/api/v1/shares/{share.json()['id']}/")
    seen = [api(owner).get(f"/api/v1/{call}/") for call in ("shares", "events")]
    seen.append(browse(owner).get(f"/projects/{w0.project_id}/knowledge/"))
    assert [("Rival" in each.text, "Secret" in each.text) for each in seen] == [(True, False)] * 3


def test_a_w0_is_shared_measured_and_started_from_on_the_pages(
    browse, owner, outsider, w0, rival, work
):
    given = {"code": rival.project.code}
    assert (
        "can now start from"
        in browse(owner).post(f"/knowledge/{w0.pk}/share/", given, follow=True).text
    )
    theirs = browse(outsider)
    theirs.post("/compare/gains/")
    work()
    [start] = re.findall(r'action="(/tunnels/\d+/torque/from/\d+/)"', theirs.get("/compare/").text)
    run = theirs.post(start).url
    work()
    assert f"shared by {w0.project}" in theirs.get(run).text
