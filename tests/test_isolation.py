"""Walks every route as each kind of caller. A new route is held to the usual rule unless listed."""

import re

import plotly.graph_objects as go
import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.utils.timezone import now
from drf_spectacular.generators import SchemaGenerator
from rest_framework.test import APIClient

from projects import deletion
from projects.accounts.members import add_project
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
from tests.world import HOSTILE, furnish

ROLES = ["viewer", "editor", "owner"]
KEYED = {"welcome", "account_reset_password_from_key"}
PUBLIC = {
    *("health", "api:schema", "api:docs", "account_login", "account_logout", "account_inactive"),
    *("account_reset_password", "account_reset_password_done"),
    "account_reset_password_from_key_done",
}
# The usual rule: GET takes a viewer, and any other method an editor.
NEEDS = {
    "viewer": {
        *("POST alert-mail", "PUT api:projects-alert-mail", "POST api:logs-preview"),
        *("POST api:tunnels-predict-torque", "POST api:tunnels-predict-ground"),
    },
    "editor": {
        f"GET {name}"
        for name in (
            "tunnel-settings",
            "add-tunnel",
            "add-machine",
            "machine",
            "preview",
            "cause",
            "add-like",
        )
    },
    "owner": {
        *(
            f"{method} {name}"
            for method in ("GET", "POST")
            for name in ("project-settings", "share")
        ),
        *(
            f"POST {name}"
            for name in ("delete-project", "delete-tunnel", "members", "remove-member")
        ),
        *(
            "POST withdraw",
            "POST remove-knowledge",
            "GET api:knowledge-file",
            "PATCH api:projects-detail",
        ),
        *(
            f"DELETE api:{name}-detail"
            for name in ("projects", "tunnels", "members", "shares", "knowledge")
        ),
    },
}
# These find nothing for anyone but the owner, so a member is not told 403.
OWNERS_OWN = re.compile("revoke|tokens-detail")
RESTORED = {
    "contract-rate": ContractRate,
    "comment": ReportComment,
    "schedule": ReportSchedule,
    "project": Project,
    "tunnel": Tunnel,
    "machine": Machine,
    "knowledge": Knowledge,
    "log": Log,
    "interval": GroundInterval,
    "ground-event": GroundEvent,
    "threshold": Threshold,
    "formula": Formula,
    "correction": Correction,
    "milestone": Milestone,
    "plan": Plan,
    "period": CalendarPeriod,
    "rule": CauseRule,
    "entr": StopEntry,
    "cause": Cause,
}
CHARTS = {
    "chart": [
        "metres",
        "hours",
        "causes",
        "energy",
        "plan",
        "torque",
        "what-if",
        "section",
        "channels",
    ],
    "runs": ["replay", "modes", "horizons"],
    "transfer run": ["learning"],
    "ground run": ["section", "tuning", "importance", "beeswarm", "correlation", "calibration"],
}


@pytest.fixture
def ids(project, owner, upload, finished, work):
    return furnish(project, owner, upload, finished, work)


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(pattern, URLResolver):
            yield prefix + pattern.name, pattern
        else:
            yield from routes(
                pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else prefix
            )


def addresses(ids):
    """Each route's name, its methods, and an address that leads into the project."""
    for name, pattern in routes():
        if name in KEYED:
            continue
        values = {
            "name": {"chart": "torque", "plan-chart": "line"}.get(name, "replay"),
            "ring": 3,
            "knowledge": ids["knowledge"],
        }
        first = re.search("[a-z-]+|$", str(pattern.pattern))[0]
        keys = pattern.pattern.regex.groupindex
        address = reverse(
            name, kwargs={key: ids[first] if key == "pk" else values[key] for key in keys}
        )
        actions = getattr(pattern.callback, "actions", None)
        yield name, sorted({*(actions or ["get", "post"])} - {"head"}), address, "pk" in keys


def attempt(client, method, address, before=lambda: None, **sent):
    """The status and the text of the answer. Whatever the call changes is undone."""
    with transaction.atomic():
        before()
        answer = getattr(client, method)(address, **sent)
        text = b"".join(answer.streaming_content) if answer.streaming else answer.content
        transaction.set_rollback(True)
    return answer.status_code, text.decode(errors="replace"), answer


def test_every_route_obeys_the_access_rule(ids, api, browse, owner, editor, viewer, outsider):
    cast = {"outsider": outsider, "viewer": viewer, "editor": editor, "owner": owner}
    clients = {
        True: {role: api(user) for role, user in cast.items()},
        False: {role: browse(user) for role, user in cast.items()},
    }
    read_only, walked = api(owner, read_only=True), set()
    for name, methods, address, has_id in addresses(ids):
        is_api = name.startswith("api:")

        restored = next((m for key, m in RESTORED.items() if key in name), None)

        def before(name=name, model=restored, address=address):
            if "restore" in name:
                deletion.mark(model.objects.get(pk=re.findall(r"/(\d+)/", address)[0]), now())

        for method in methods if name not in PUBLIC else []:
            call = f"{method.upper()} {name}"
            status, _, answer = attempt(APIClient() if is_api else Client(), method, address)
            assert status == 401 if is_api else answer.url.startswith("/accounts/login/"), call
            seen = {
                role: attempt(client, method, address, before)
                for role, client in clients[is_api].items()
            }
            if seen["owner"][0] == 405:
                continue
            walked.add(call)
            assert seen["owner"][0] < 500, call
            assert "private" not in seen["outsider"][1], call
            if not has_id:
                continue
            usual = "viewer" if method == "get" else "editor"
            needed = next((role for role, calls in NEEDS.items() if call in calls), usual)
            needed, refusal = ("owner", 404) if OWNERS_OWN.search(name) else (needed, 403)
            if "restore" in name:
                needed, refusal = deletion.ROLES[restored], 404
            assert seen["outsider"][0] == 404, call
            for role in ROLES:
                if ROLES.index(role) < ROLES.index(needed):
                    assert seen[role][0] == refusal, (call, role)
                else:
                    assert seen[role][0] not in (401, 403, 404), (call, role)
            if is_api and needed != "viewer":
                assert attempt(read_only, method, address, before)[0] in (403, 404), call
    assert walked >= set().union(*NEEDS.values())


def test_no_route_of_a_library_is_open_but_those_offered():
    ours = ("frontend.", "cutterhead.")
    assert {name for name, route in routes() if not route.lookup_str.startswith(ours)} <= {
        *PUBLIC,
        *KEYED,
        "account_change_password",
        "account_set_password",
    }


def test_an_id_in_a_body_opens_no_other_project(ids, api, browse, outsider, viewer, upload):
    mine = add_project(outsider, "Mine")
    tunnel = mine.tunnels.create(name="Mine")
    upload(tunnel, "Ring,Torque\n1,100\n")
    own = {"project": mine.pk, "tunnel": tunnel.pk, "projects": mine.pk, "tunnels": tunnel.pk}
    own["machines"] = mine.machines.create(name="Mine").pk
    own["thresholds"] = tunnel.thresholds.create(column="torque", above=1).pk
    own["ground-intervals"] = tunnel.ground.create(start=0, end=1, spelling="II").pk
    own["plans"] = tunnel.plans.create(name="Mine", length=1, start="2026-01-01").pk
    own["causes"] = own["cause"] = mine.causes.first().pk
    for key, records, fields in (
        ("cause-rules", tunnel.cause_rules, {"value": 2, "cause_id": own["cause"]}),
        ("stop-entries", tunnel.stop_entries, {"start": 1}),
        ("contract-rates", tunnel.contract_rates, {"ground_class": "II", "metres_a_day": 1}),
        ("report-comments", tunnel.report_comments, {"period": "day", "date": "2026-01-01"}),
        ("report-schedules", tunnel.report_schedules, {}),
        ("corrections", tunnel.corrections, {"start": 0, "end": 1}),
        ("milestones", tunnel.milestones, {"day": "2026-01-01", "metres": 1}),
        (
            "calendar-periods",
            tunnel.calendar_periods,
            {"first": "2026-01-01", "last": "2026-01-01"},
        ),
    ):
        own[key] = records.create(**fields).pk
    theirs = {
        "like": "tunnels",
        "cause": "causes",
        "parent": "causes",
        "project": "projects",
        "tunnel": "tunnels",
        "machine": "machines",
        "sources": "tunnels",
        "knowledge": "knowledge",
    }
    not_ids = {
        "motors",
        "shift",
        "first_ring",
        *("also", "waiting", "refused"),
        "cutters",
        "shifts_a_day",
        "silence_minutes",
        "seed",
        "batch_rows",
        "test_rows",
        "trials",
        "label_delay",
    }
    rest = {
        "name": "x",
        "email": "x@example.org",
        "role": "owner",
        "task": "torque",
        "code": str(mine.code),
        "column": "torque",
        "above": 1,
        "start": 0,
        "end": 1,
        "spelling": "II",
    }
    schema, client, tried = SchemaGenerator().get_schema(public=True), api(outsider), 0
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            for kind, content in operation.get("requestBody", {}).get("content", {}).items():
                fields = schema["components"]["schemas"][content["schema"]["$ref"].split("/")[-1]][
                    "properties"
                ]
                for field, shape in fields.items():
                    if shape.get("items", shape).get("type") != "integer" or field in not_ids:
                        continue
                    address = path.replace("{id}", str(own.get(path.split("/")[3])))
                    sound = {key: value for key, value in (own | rest).items() if key in fields}

                    def send(
                        pk,
                        field=field,
                        shape=shape,
                        sound=sound,
                        where=(method, address),
                        kind=kind,
                    ):
                        data = sound | {field: [pk] if "items" in shape else pk}
                        status, text, _ = attempt(
                            client,
                            *where,
                            data=data,
                            format="multipart" if "multipart" in kind else "json",
                        )
                        return status, text.replace(str(pk), "ID")

                    foreign = send(ids[theirs[field]])
                    assert foreign[0] in (400, 404), (method, path, field)
                    assert foreign == send(987654321), (method, path, field)
                    tried += 1
    assert tried >= 15
    for address in (f"/projects/{mine.pk}/tunnels/new/", f"/tunnels/{tunnel.pk}/settings/"):
        sent = {"name": "x", "time_zone": "UTC", "machine": ids["machines"]}
        assert "not among the choices" in browse(outsider).post(address, sent).text
    assert (
        "not among the choices"
        in browse(outsider).post("/tokens/", {"name": "x", "project": ids["projects"]}).text
    )
    for page in ("/compare/", "/compare/overlay.json"):
        assert "private" not in browse(outsider).get(page, {"run": ids["runs"]}).text
    assert "data" not in browse(outsider).get("/compare/overlay.json", {"run": ids["runs"]}).json()
    assert (
        api(viewer).post("/api/v1/tunnels/", {"project": ids["projects"], "name": "x"}).status_code
        == 403
    )


def test_names_stay_text_in_pages_charts_headers_and_exports(ids, api, browse, owner):
    pages, calls = browse(owner), api(owner)
    every = [
        address
        for name, methods, address, _ in addresses(ids)
        if "get" in methods and name not in PUBLIC
    ]
    every += [f"/runs/{ids[run]}/" for run in ("ground run", "transfer run")]
    for owner_of, names in CHARTS.items():
        root = f"/tunnels/{ids['tunnels']}" if owner_of == "chart" else f"/runs/{ids[owner_of]}"
        for name in names:
            chart = pages.get(f"{root}/charts/{name}.json", {"channel": HOSTILE})
            assert chart.json().get("data"), (name, chart.json())
            assert "<b>" not in chart.text, name
            go.Figure(chart.json()["data"], chart.json()["layout"])  # raises on a wrong property
    shown = 0
    for address in every:
        status, text, answer = attempt(
            calls if address.startswith("/api/") else pages, "get", address
        )
        assert "script-src 'self';" in answer["Content-Security-Policy"]
        if status == 200 and "html" in answer["Content-Type"]:
            assert "<b>" not in text, address
            shown += "private" in text
        elif "csv" in answer["Content-Type"]:
            assert not re.search(r'(^|[\n,])"?=cmd', text), address
            assert re.fullmatch(
                r'attachment; filename="(\\"|[^"\r\n/])*"', answer["Content-Disposition"]
            )
    assert shown > 20
