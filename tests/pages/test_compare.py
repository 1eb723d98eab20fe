import re

import plotly.graph_objects as go
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.runs import copy_run
from tests.api.calls import table


def test_only_runs_scored_on_the_same_rows_are_ranked_together(
    api, browse, owner, logged, finished
):
    runs = [finished(logged), finished(logged, method="trls-svr"), finished(logged, test_rows=40)]
    rows = table(api(owner).get("/api/v1/comparison.csv")).sort("run")
    assert rows["ranked_among"].to_list() == [2, 2, 1]
    assert rows[:2].sort("score")["rank"].to_list() == [1, 2]
    assert (rows["skill"] - (1 - rows["score"] / rows["baseline"])).abs().max() < 1e-12

    def page(*chosen, address="/compare/"):
        return browse(owner).get(address, {"run": [runs[n].pk for n in chosen]})

    assert "do not rank them" not in page(0, 1).text
    assert "trls-svr" in page(0, 1).text
    assert "do not rank them" in page(0, 2).text
    overlay = page(0, 1, 2, address="/compare/overlay.json").json()
    assert [len(trace.y) for trace in go.Figure(overlay["data"], overlay["layout"]).data] == [
        40
    ] * 4
    assert api(owner).get("/api/v1/comparison/", {"method": rows["method"][1]}).json()["count"] == 1


def test_more_runs_take_no_more_queries(browse, owner, logged, finished):
    run, client, counts = finished(logged), browse(owner), []
    for copies in (1, 60):
        copy_run(run.pk, copies)
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/compare/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_ticks_go_along_to_another_page(browse, owner, logged, finished):
    first = finished(logged)
    copy_run(first.pk, 25)
    latest = logged.runs.first()
    page = browse(owner).get("/compare/", {"run": [first.pk, latest.pk], "page": 2}).text
    assert f'<input type="hidden" name="run" value="{latest.pk}">' in page
    assert f'aria-label="Choose run {first.pk}" checked' in page
    assert '<button name="page" value="1">' in page


def test_the_heat_map_has_one_order_present_names_and_signs(browse, owner, logged, finished):
    w0, project = finished(logged).knowledge, logged.project
    tunnels = [logged, *(project.tunnels.create(name=name) for name in ("Zulu", "Alpha"))]
    for source in tunnels[1:]:
        w0.pk, w0.run, w0.source, w0.name = None, None, source, source.name
        w0.save()
    for source in project.knowledge.all():
        for target in {*tunnels} - {source.source}:
            source.gains.create(tunnel=target, gain=-0.003, saved=-0.42)
    project.tunnels.filter(name="Zulu").update(name="Bravo")
    heat = browse(owner).get("/compare/").text.partition('id="gains"')[2]
    named = re.findall(r"<th>([^<]+)<br><small>([^<]+)", heat)
    assert named == [(name, project.name) for name in ("Alpha", "Bravo", logged.name)] * 2
    assert heat.count("\N{MINUS SIGN}0.3\N{NO-BREAK SPACE}%") == heat.count("gain-0") == 6
    assert "\N{MINUS SIGN}0.4\N{NO-BREAK SPACE}kN·m" in heat
