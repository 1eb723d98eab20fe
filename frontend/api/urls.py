from typing import Any

from django.urls import path, re_path
from django.views.decorators.cache import cache_page
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from frontend import exports
from frontend.api import (
    alerts,
    columns,
    dashboards,
    ground,
    jobs,
    logs,
    plans,
    projects,
    records,
    reports,
    rows,
    stops,
)
from frontend.api.learning import comparison, knowledge, runs
from frontend.api.tokens import Tokens
from frontend.api.tunnels import Tunnels

app_name = "api"

router = SimpleRouter()
for prefix, calls in {
    "projects": projects.Projects,
    "members": projects.Members,
    "mail": projects.Outbox,
    "machines": projects.Machines,
    "events": projects.Events,
    "tokens": Tokens,
    "tunnels": Tunnels,
    "logs": logs.Logs,
    "ground-intervals": records.GroundIntervals,
    "ground-events": records.GroundEvents,
    "contract-rates": records.ContractRates,
    "corrections": records.Corrections,
    "milestones": records.Milestones,
    "calendar-periods": records.CalendarPeriods,
    "plans": plans.Plans,
    "causes": stops.Causes,
    "cause-rules": stops.CauseRules,
    "stop-entries": stops.StopEntries,
    "time-use": stops.PortfolioUse,
    "reports": reports.IssuedReports,
    "report-comments": reports.Comments,
    "report-schedules": reports.Schedules,
    "jobs": jobs.Jobs,
    "runs": runs.Runs,
    "comparison": comparison.Comparison,
    "knowledge": knowledge.KnowledgeCalls,
    "shares": knowledge.Shares,
    "gains": knowledge.Gains,
    "portfolio": dashboards.Portfolio,
    "alerts": alerts.Alerts,
    "thresholds": alerts.Thresholds,
    "formulas": columns.Formulas,
}.items():
    router.register(prefix, calls, prefix)


def files(address: str, calls: Any, action: str, kinds: str, *parameters: Any) -> list[Any]:
    """A route for each kind of file that this action can write."""
    pattern = address.replace("ID", f"(?P<pk>{calls.lookup_value_regex})")
    routes = []
    for kind in kinds.split():
        name = f"{address.split('/')[0]}-{action}-{kind}"
        described = extend_schema(
            operation_id=name.replace("-", "_"),
            description=getattr(calls, action).__doc__,
            parameters=list(parameters),
            responses={(200, exports.TYPES[kind].split(";")[0]): logs.BINARY},
        )

        def download(self: Any, request: Any, **place: str) -> Any:
            return getattr(self, action)(request, **place)

        one: Any = type(calls.__name__, (calls,), {"download": described(download)})
        view = one.as_view({"get": "download"})
        routes.append(re_path(rf"^{pattern}\.{kind}$", view, {"kind": kind}, name))
    return routes


urlpatterns = [
    path(
        "schema/",
        cache_page(3600, cache="process")(SpectacularJSONAPIView.as_view()),
        name="schema",
    ),
    path(
        "docs/",
        SpectacularSwaggerSplitView.as_view(
            url_name="api:schema", template_name="api_reference.html"
        ),
        name="docs",
    ),
    *files("tunnels/ID/rows", rows.Files, "rows", "csv parquet", rows.RangeSerializer),
    *files("tunnels/ID/rings", rows.Files, "rings", "csv xlsx parquet", rows.RingFileSerializer),
    *files("tunnels/ID/episodes", alerts.LimitCalls, "episodes_file", "csv parquet"),
    *files("tunnels/ID/cycles", rows.Files, "cycles", "csv parquet"),
    *files("tunnels/ID/stops", stops.StopCalls, "stops_file", "csv xlsx", stops.DaysSerializer),
    *files("tunnels/ID/time-use", stops.StopCalls, "time_use_file", "xlsx", stops.DaysSerializer),
    *files("time-use", stops.PortfolioUse, "table", "xlsx", stops.DaysSerializer),
    *files("tunnels/ID/ground/index", ground.GroundCalls, "ground_index", "csv"),
    *files(
        "tunnels/ID/ground/account",
        ground.GroundCalls,
        "account_file",
        "csv xlsx",
        ground.StretchSerializer,
    ),
    *files(
        "tunnels/ID/report",
        reports.ReportCalls,
        "report_file",
        "pdf xlsx",
        reports.ReportSerializer,
    ),
    *files("reports/ID/report", reports.IssuedReports, "issued_file", "pdf xlsx"),
    *files("runs/ID/series", runs.Runs, "series", "csv parquet"),
    *files(
        "comparison", comparison.Comparison, "table", "csv", comparison.ComparisonFilterSerializer
    ),
    *router.urls,
]
