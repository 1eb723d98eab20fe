from django.db.models import Model
from django.urls import URLPattern, path, re_path, register_converter
from django.urls.converters import IntConverter

from frontend.pages import accounts, charts, removal
from frontend.pages.claims import account
from frontend.pages.data import feed, logs, preview
from frontend.pages.planning import next_ring, plans
from frontend.pages.project import causes, knowledge, machines, members, projects
from frontend.pages.runs import compare, tasks
from frontend.pages.runs import results as runs
from frontend.pages.tunnel import (
    alerts,
    columns,
    distance,
    explorer,
    jobs,
    labels,
    overview,
    programme,
    report,
    ring_sheet,
    rings,
    stops,
    zones,
)
from frontend.pages.tunnel import settings as tunnels
from projects.models import (
    CalendarPeriod,
    Cause,
    CauseRule,
    ContractRate,
    Correction,
    Formula,
    GroundEvent,
    GroundInterval,
    Knowledge,
    Log,
    Machine,
    Milestone,
    Plan,
    Project,
    ReportComment,
    ReportSchedule,
    StopEntry,
    Threshold,
    Tunnel,
)


class Id(IntConverter):
    regex = "[0-9]{1,18}"


register_converter(Id, "id")


def removable(model: type[Model], folder: str, name: str, verb: str = "remove") -> list[URLPattern]:
    return [
        path(f"{folder}/<id:pk>/{verb}/", removal.remove, {"model": model}, f"{verb}-{name}"),
        path(f"{folder}/<id:pk>/restore/", removal.restore, {"model": model}, f"restore-{name}"),
    ]


urlpatterns = [
    *removable(Project, "projects", "project", "delete"),
    *removable(Tunnel, "tunnels", "tunnel", "delete"),
    *removable(Machine, "machines", "machine"),
    *removable(Knowledge, "knowledge", "knowledge"),
    *removable(Log, "logs", "log"),
    *removable(GroundInterval, "intervals", "interval"),
    *removable(GroundEvent, "ground-events", "ground-event"),
    *removable(Threshold, "thresholds", "threshold"),
    *removable(Formula, "formulas", "formula"),
    *removable(Correction, "corrections", "correction"),
    *removable(Milestone, "milestones", "milestone"),
    *removable(Plan, "plans", "plan"),
    *removable(CalendarPeriod, "calendar-periods", "period"),
    *removable(Cause, "causes", "cause"),
    *removable(CauseRule, "cause-rules", "rule"),
    *removable(StopEntry, "stop-entries", "entry"),
    *removable(ContractRate, "contract-rates", "contract-rate"),
    *removable(ReportComment, "report-comments", "comment"),
    *removable(ReportSchedule, "report-schedules", "schedule"),
    path("", projects.home, name="home"),
    path("welcome/<key>/", accounts.welcome, name="welcome"),
    path("tokens/", accounts.tokens, name="tokens"),
    path("tokens/<id:pk>/revoke/", accounts.revoke, name="revoke"),
    path("time/", projects.time, name="portfolio-time"),
    path("compare/", compare.compare, name="compare"),
    path("compare/overlay.json", charts.overlay, name="overlay"),
    path("compare/gains/", compare.measure, name="measure-gains"),
    path("projects/", projects.listing, name="projects"),
    path("projects/<id:pk>/", projects.project, name="project"),
    path("projects/<id:pk>/settings/", projects.project_settings, name="project-settings"),
    path("projects/<id:pk>/machines/", machines.listing, name="machines"),
    path("projects/<id:pk>/machines/new/", machines.add, name="add-machine"),
    path("projects/<id:pk>/members/", members.listing, name="members"),
    path("projects/<id:pk>/alert-mail/", members.alert_mail, name="alert-mail"),
    path("projects/<id:pk>/knowledge/", knowledge.listing, name="knowledge"),
    path("projects/<id:pk>/activity/", projects.activity, name="activity"),
    path("projects/<id:pk>/tunnels/new/", tunnels.add, name="add-tunnel"),
    path("projects/<id:pk>/causes/", causes.listing, name="causes"),
    path("causes/<id:pk>/", causes.change, name="cause"),
    path("machines/<id:pk>/", machines.change, name="machine"),
    path("members/<id:pk>/remove/", members.remove, name="remove-member"),
    path("knowledge/<id:pk>/share/", knowledge.share, name="share"),
    path("shares/<id:pk>/withdraw/", knowledge.withdraw, name="withdraw"),
    path("tunnels/<id:pk>/", overview.overview, name="tunnel"),
    path("tunnels/<id:pk>/now/", overview.now, name="now"),
    path("tunnels/<id:pk>/settings/", tunnels.tunnel_settings, name="tunnel-settings"),
    path("tunnels/<id:pk>/time/", stops.time, name="time"),
    path("tunnels/<id:pk>/time/stop/", stops.stop, name="stop"),
    path("tunnels/<id:pk>/time/sources/", stops.sources, name="stop-sources"),
    path("tunnels/<id:pk>/programme/", programme.page, name="programme"),
    path("tunnels/<id:pk>/plans/", plans.listing, name="plans"),
    path("tunnels/<id:pk>/plans/rates/", plans.keep_rates, name="keep-rates"),
    path("plans/<id:pk>/", plans.page, name="plan"),
    path("plans/<id:pk>/adopt/", plans.adopt, name="adopt"),
    path("plans/<id:pk>/charts/<slug:name>.json", charts.of_plan, name="plan-chart"),
    path("tunnels/<id:pk>/distance/", distance.page, name="distance"),
    path("tunnels/<id:pk>/distance/correct/", distance.correct, name="correct"),
    path("tunnels/<id:pk>/torque/", tasks.torque, name="torque"),
    path("tunnels/<id:pk>/next-ring/", next_ring.page, name="next-ring"),
    path("tunnels/<id:pk>/torque/from/<id:knowledge>/", compare.transfer, name="transfer"),
    path("tunnels/<id:pk>/ground/", tasks.ground, name="ground"),
    path("tunnels/<id:pk>/like/", tunnels.add_like, name="add-like"),
    path("tunnels/<id:pk>/ground/profile/", labels.renew_profile, name="renew-profile"),
    path("tunnels/<id:pk>/ground/labels/", labels.listing, name="labels"),
    path("tunnels/<id:pk>/ground/zones/", zones.listing, name="zones"),
    path("tunnels/<id:pk>/ground/events/", zones.recorded, name="ground-events"),
    path("tunnels/<id:pk>/ground/account/", account.page, name="ground-account"),
    path("tunnels/<id:pk>/ground/account/rings/", account.rings, name="account-rings"),
    path("tunnels/<id:pk>/explorer/", explorer.explore, name="explorer"),
    path("tunnels/<id:pk>/rings/", rings.listing, name="rings"),
    re_path(
        r"^tunnels/(?P<pk>[0-9]{1,18})/rings/(?P<ring>-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)/$",
        ring_sheet.sheet,
        name="ring",
    ),
    path("tunnels/<id:pk>/alerts/", alerts.listing, name="alerts"),
    path("tunnels/<id:pk>/limits/", alerts.limits, name="limits"),
    path("tunnels/<id:pk>/steering/", explorer.steer, name="steering"),
    path("tunnels/<id:pk>/columns/", columns.page, name="columns"),
    path("tunnels/<id:pk>/report/", report.report, name="report"),
    path("tunnels/<id:pk>/report/issued/", report.listing, name="issued-reports"),
    path("reports/<id:pk>/", report.issued, name="issued-report"),
    path("tunnels/<id:pk>/data/", logs.listing, name="logs"),
    path("tunnels/<id:pk>/feed/", feed.feed, name="feed"),
    path("tunnels/<id:pk>/jobs/", jobs.listing, name="jobs"),
    path("tunnels/<id:pk>/charts/<slug:name>.json", charts.of_tunnel, name="chart"),
    path("logs/<id:pk>/", logs.log, name="log"),
    path("logs/<id:pk>/preview/", preview.preview, name="preview"),
    path("logs/<id:pk>/answer/", logs.answer, name="answer"),
    path("alerts/<id:pk>/acknowledge/", alerts.acknowledge, name="acknowledge"),
    path("jobs/<id:pk>/", jobs.job, name="job"),
    path("jobs/<id:pk>/cancel/", jobs.cancel, name="cancel"),
    path("runs/<id:pk>/", runs.run, name="run"),
    path("runs/<id:pk>/go-live/", runs.go_live, name="go-live"),
    path("runs/<id:pk>/explanation/", runs.explanation, name="explanation"),
    path("runs/<id:pk>/charts/<slug:name>.json", charts.of_run, name="run-chart"),
]
