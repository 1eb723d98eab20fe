from django.urls import path, re_path, register_converter
from django.urls.converters import IntConverter

from frontend.pages import (
    accounts,
    alerts,
    charts,
    compare,
    ground,
    knowledge,
    logs,
    projects,
    rings,
    runs,
    tunnels,
)
from projects.models import Project, Tunnel


class Id(IntConverter):
    regex = "[0-9]{1,18}"


register_converter(Id, "id")

urlpatterns = [
    path("", projects.home, name="home"),
    path("welcome/<key>/", accounts.welcome, name="welcome"),
    path("tokens/", accounts.tokens, name="tokens"),
    path("tokens/<id:pk>/revoke/", accounts.revoke, name="revoke"),
    path("compare/", compare.compare, name="compare"),
    path("compare/overlay.json", charts.overlay, name="overlay"),
    path("compare/gains/", compare.measure, name="measure-gains"),
    path("projects/", projects.listing, name="projects"),
    path("projects/<id:pk>/", projects.project, name="project"),
    path("projects/<id:pk>/settings/", projects.project_settings, name="project-settings"),
    path("projects/<id:pk>/delete/", projects.delete, {"model": Project}, "delete-project"),
    path("projects/<id:pk>/restore/", projects.restore, {"model": Project}, "restore-project"),
    path("projects/<id:pk>/machines/", projects.machines, name="machines"),
    path("projects/<id:pk>/machines/new/", projects.add_machine, name="add-machine"),
    path("projects/<id:pk>/members/", projects.member_list, name="members"),
    path("projects/<id:pk>/alert-mail/", projects.alert_mail, name="alert-mail"),
    path("projects/<id:pk>/knowledge/", knowledge.listing, name="knowledge"),
    path("projects/<id:pk>/activity/", projects.activity, name="activity"),
    path("projects/<id:pk>/tunnels/new/", tunnels.add, name="add-tunnel"),
    path("machines/<id:pk>/", projects.machine, name="machine"),
    path("machines/<id:pk>/remove/", projects.remove_machine, name="remove-machine"),
    path("members/<id:pk>/remove/", projects.remove_member, name="remove-member"),
    path("knowledge/<id:pk>/share/", knowledge.share, name="share"),
    path("knowledge/<id:pk>/remove/", knowledge.remove, name="remove-knowledge"),
    path("shares/<id:pk>/withdraw/", knowledge.withdraw, name="withdraw"),
    path("tunnels/<id:pk>/", tunnels.overview, name="tunnel"),
    path("tunnels/<id:pk>/settings/", tunnels.tunnel_settings, name="tunnel-settings"),
    path("tunnels/<id:pk>/delete/", projects.delete, {"model": Tunnel}, "delete-tunnel"),
    path("tunnels/<id:pk>/restore/", projects.restore, {"model": Tunnel}, "restore-tunnel"),
    path("tunnels/<id:pk>/torque/", runs.task_page, {"task": "torque"}, "torque"),
    path("tunnels/<id:pk>/torque/from/<id:knowledge>/", compare.transfer, name="transfer"),
    path("tunnels/<id:pk>/ground/", runs.task_page, {"task": "ground"}, "ground"),
    path("tunnels/<id:pk>/ground/labels/", ground.labels, name="labels"),
    path("tunnels/<id:pk>/explorer/", rings.explore, name="explorer"),
    path("tunnels/<id:pk>/rings/", rings.listing, name="rings"),
    re_path(
        r"^tunnels/(?P<pk>[0-9]{1,18})/rings/(?P<ring>-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)/$",
        rings.ring,
        name="ring",
    ),
    path("tunnels/<id:pk>/alerts/", alerts.listing, name="alerts"),
    path("tunnels/<id:pk>/report/", tunnels.report, name="report"),
    path("tunnels/<id:pk>/data/", logs.listing, name="logs"),
    path("tunnels/<id:pk>/jobs/", tunnels.job_list, name="jobs"),
    path("tunnels/<id:pk>/charts/<slug:name>.json", charts.of_tunnel, name="chart"),
    path("logs/<id:pk>/", logs.log, name="log"),
    path("logs/<id:pk>/preview/", logs.preview, name="preview"),
    path("logs/<id:pk>/answer/", logs.answer, name="answer"),
    path("logs/<id:pk>/remove/", logs.remove, name="remove-log"),
    path("intervals/<id:pk>/remove/", ground.remove_interval, name="remove-interval"),
    path("alerts/<id:pk>/acknowledge/", alerts.acknowledge, name="acknowledge"),
    path("thresholds/<id:pk>/remove/", alerts.remove_threshold, name="remove-threshold"),
    path("jobs/<id:pk>/", tunnels.job, name="job"),
    path("jobs/<id:pk>/cancel/", tunnels.cancel, name="cancel"),
    path("runs/<id:pk>/", runs.run, name="run"),
    path("runs/<id:pk>/go-live/", runs.go_live, name="go-live"),
    path("runs/<id:pk>/explanation/", runs.explanation, name="explanation"),
    path("runs/<id:pk>/charts/<slug:name>.json", charts.of_run, name="run-chart"),
]
