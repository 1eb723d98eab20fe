"""A project with one of everything, all named to break a page, a header or a spreadsheet."""

from datetime import date

from django.core.files.uploadedfile import SimpleUploadedFile

from projects import accounts, sharing
from projects.accounts.members import add_project
from projects.alerts import notices
from projects.documents.issuing import issue
from projects.documents.report import covered_by
from projects.simulation.drive import simulate
from tests.api.calls import QUICK_GROUND
from workers.demo import ground_csv, log_csv
from workers.runs import gains, sources

HOSTILE = '=cmd|"<b>private</b>'


def furnish(project, owner, upload, finished, work):
    """Returns the id that goes with each first part of an address."""
    drive = simulate(rings=70, step=60)
    project.currency = HOSTILE[:10]
    project.name, project.tariff = HOSTILE, 0.2
    project.save()
    machine = project.machines.create(name=HOSTILE, diameter=7, max_torque=2500)
    tunnel = project.tunnels.create(name=HOSTILE, machine=machine, length=500)
    quoted = '"' + HOSTILE.replace('"', '""')
    log = upload(
        tunnel, log_csv(drive).replace(b"stroke", quoted.encode() + b'"'), f"{HOSTILE[:-4]}.csv"
    ).log
    upload(tunnel, ground_csv(drive).replace(b"soil", quoted.encode() + b'"'), kind="mapped")
    run, ground = finished(tunnel), finished(tunnel, "ground", **QUICK_GROUND)
    second = project.tunnels.create(name="Second")
    upload(second, log_csv(simulate(5, rings=3, step=20)))
    transfer = finished(second)
    gains.start(owner)
    work()
    file = SimpleUploadedFile(f"{HOSTILE[:-4]}.w0", bytes(run.knowledge.data))
    sources.import_file(project, "torque", file, owner)
    accounts.issue_token(owner, HOSTILE)
    cause = project.causes.create(name=HOSTILE)
    start = drive.columns["time"][0]
    alert = tunnel.alerts.create(kind="threshold", cause="x", message=HOSTILE)
    notices.acknowledge(alert, owner, HOSTILE)
    covered = covered_by(tunnel, "day")
    comment = tunnel.report_comments.create(**covered.key, text=HOSTILE)
    return {
        "contract-rates": tunnel.contract_rates.create(ground_class=HOSTILE, metres_a_day=9).pk,
        "report-comments": comment.pk,
        "report-schedules": tunnel.report_schedules.create(recipients=[owner.email]).pk,
        "reports": issue(tunnel, covered, [], owner).pk,
        "ground-events": tunnel.ground_events.create(start=1010, end=1012, remark=HOSTILE).pk,
        "causes": cause.pk,
        "cause-rules": tunnel.cause_rules.create(value=1, cause=cause).pk,
        "stop-entries": tunnel.stop_entries.create(
            start=start, end=start + 1e6, cause=cause, remark=HOSTILE
        ).pk,
        "corrections": tunnel.corrections.create(kind="keep", start=0, end=1, remark=HOSTILE).pk,
        "milestones": tunnel.milestones.create(day=date(2025, 7, 1), metres=9, name=HOSTILE).pk,
        "calendar-periods": tunnel.calendar_periods.create(
            kind="holiday", first=date(2025, 7, 1), last=date(2025, 7, 2), remark=HOSTILE
        ).pk,
        "plans": tunnel.plans.create(
            name=HOSTILE, length=90, start=date(2025, 7, 1), utilisation=0.3, sources=[tunnel.pk]
        ).pk,
        "projects": project.pk,
        "machines": machine.pk,
        "members": project.memberships.create(user=accounts.add_user("member@example.org")).pk,
        "events": project.events.first().pk,
        "tokens": owner.tokens.first().pk,
        "tunnels": tunnel.pk,
        "logs": log.pk,
        "jobs": run.job_id,
        "runs": run.pk,
        "ground run": ground.pk,
        "transfer run": transfer.pk,
        "knowledge": run.knowledge.pk,
        "shares": sharing.share(run.knowledge, add_project(owner, "Partner").code, owner).pk,
        "alerts": alert.pk,
        "formulas": tunnel.formulas.create(name=f"{HOSTILE}2", expression="[rpm]", unit=HOSTILE).pk,
        "thresholds": tunnel.thresholds.create(column=tunnel.columns[-2], above=1).pk,
        **dict.fromkeys(("intervals", "ground-intervals"), tunnel.ground.first().pk),
    }
