from typing import Any

import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models
from django.contrib.auth.hashers import make_password

FILL = """
    UPDATE projects_job SET project_id = t.project_id FROM projects_tunnel t WHERE t.id = tunnel_id;
    UPDATE projects_share SET recipient_name = p.name FROM projects_project p
        WHERE p.id = recipient_id;
    UPDATE projects_livemodel SET chosen_in = r.job_id FROM projects_run r WHERE r.id = run_id;
"""


def enqueue(apps: Any, tunnel: Any, kind: str, **arguments: Any) -> None:
    apps.get_model("projects", "Job").objects.create(
        project_id=tunnel.project_id, tunnel=tunnel, kind=kind, queue="short", arguments=arguments
    )


def move_due_mail(apps: Any, editor: Any) -> None:
    Mail = apps.get_model("projects", "Mail")
    for alert in apps.get_model("projects", "Alert").objects.filter(mail_due=True):
        tunnel, project = alert.tunnel, alert.tunnel.project
        for member in project.memberships.filter(alerts_by_mail=True, user__is_active=True):
            Mail.objects.create(
                project=project,
                user=member.user,
                kind="alert",
                subject=" ".join(f"{tunnel.name}: {alert.get_kind_display()}".split()),
                text=f"{tunnel.name}, in {project.name}\n\n{alert.message}",
                path=f"/tunnels/{tunnel.pk}/alerts/",
            )


def drop_unproved_addresses(apps: Any, editor: Any) -> None:
    """An account goes back to the address that it was made for, or must prove its new one."""
    Address, User = apps.get_model("account", "EmailAddress"), apps.get_model("projects", "User")
    for claim in Address.objects.filter(primary=True, verified=False):
        user = claim.user
        first = Address.objects.filter(user=user).order_by("pk").first().email.lower()
        if first != user.email and not User.objects.filter(email=first).exists():
            what = f"{first} had taken the address {user.email} without proof, and has lost it"
            user.email = first
        else:
            what = f"{user.email} had not proved its address, and must set a new password"
            user.password = make_password(None)
            user.tokens.all().delete()
        user.save()
        for member in user.memberships.all():
            member.project.events.create(who="Cutterhead", what=what)
    Address.objects.exclude(email=models.F("user__email")).delete()


def withdraw_shares_of_deleted(apps: Any, editor: Any) -> None:
    LiveModel = apps.get_model("projects", "LiveModel")
    for share in apps.get_model("projects", "Share").objects.filter(withdrawn_at=None):
        source, project = share.knowledge.source, share.knowledge.project
        share.withdrawn_at = (source and source.deleted_at) or project.deleted_at
        if share.withdrawn_at:
            share.save()
            for model in LiveModel.objects.filter(
                tunnel__project=share.recipient_id,
                run__result__sources__contains=[{"id": share.knowledge_id}],
            ):
                former = {"run": model.run_id, "task": model.task, "chosen_in": model.chosen_in}
                enqueue(apps, model.tunnel, "refit", reason="source", **former)
                model.delete()


def settle_clocks(apps: Any, editor: Any) -> None:
    """Logs are read again where they are in another zone, or lost the hour skipped in spring."""
    for tunnel in apps.get_model("projects", "Tunnel").objects.all():
        logs = tunnel.logs.filter(status="imported", kind__in=["file", "feed"]).order_by("pk")
        zones = [log.answers.get("time_zone", tunnel.time_zone) for log in logs]
        if zones:
            tunnel.rows_clock = {"time_zone": zones[0], "daylight_saving": True}
            tunnel.save(update_fields=["rows_clock"])
        lost_an_hour = logs.filter(report__rejected__icontains="The clocks skip").exists()
        if lost_an_hour or set(zones) - {tunnel.time_zone}:
            enqueue(apps, tunnel, "reread")


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0001_initial"),
        ("account", "0009_emailaddress_unique_primary_email"),
    ]

    operations = [
        migrations.CreateModel(
            name="Mail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("invitation", "Invitation"),
                            ("password", "Password link"),
                            ("alert", "Alert"),
                        ],
                        max_length=10,
                    ),
                ),
                ("subject", models.TextField()),
                ("text", models.TextField()),
                ("path", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("sent", "Sent"), ("failed", "Failed")],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(blank=True, help_text="Why the latest attempt failed.")),
                (
                    "due_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="chunk",
            name="arrival",
            field=models.PositiveBigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="groundinterval",
            name="deleted_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="key",
            field=models.UUIDField(null=True, unique=True),
        ),
        migrations.AddField(
            model_name="job",
            name="project",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                to="projects.project",
            ),
        ),
        migrations.AddField(
            model_name="knowledge",
            name="deleted_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="livemodel",
            name="chosen_in",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="log",
            name="deleted_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="machine",
            name="deleted_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="machine",
            name="former_tunnels",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="share",
            name="recipient_name",
            field=models.CharField(default="", editable=False, max_length=200),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="threshold",
            name="deleted_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="daylight_saving",
            field=models.BooleanField(
                default=True,
                help_text="Turned off when rows are logged in the hour that the clocks skip in spring.",
                verbose_name="the logger's clock follows daylight saving",
            ),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="labels_edition",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="rows_clock",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("import", "Import"),
                    ("remove", "Remove a log"),
                    ("reread", "Read the logs again"),
                    ("go_live", "Make a run live"),
                    ("restore", "Restore a log"),
                    ("refit", "Fit a model again"),
                    ("purge", "Erase what can no longer be restored"),
                    ("run", "Run"),
                    ("tune", "Tune a classifier"),
                    ("gains", "Measure the gain from transfer"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="tunnel",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                to="projects.tunnel",
            ),
        ),
        migrations.AlterField(
            model_name="knowledge",
            name="task",
            field=models.CharField(max_length=20),
        ),
        migrations.AlterField(
            model_name="livemodel",
            name="task",
            field=models.CharField(max_length=20),
        ),
        migrations.AlterField(
            model_name="result",
            name="format",
            field=models.PositiveSmallIntegerField(default=2),
        ),
        migrations.AlterField(
            model_name="run",
            name="task",
            field=models.CharField(max_length=20),
        ),
        migrations.AddField(
            model_name="mail",
            name="project",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="mail",
                to="projects.project",
            ),
        ),
        migrations.AddField(
            model_name="mail",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="mail",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="mail",
            index=models.Index(
                condition=models.Q(("status", "waiting")), fields=["due_at"], name="mail_due"
            ),
        ),
        migrations.RunSQL(FILL),
        migrations.RunPython(move_due_mail),
        migrations.RunPython(drop_unproved_addresses),
        migrations.RunPython(withdraw_shares_of_deleted),
        migrations.RunPython(settle_clocks),
        migrations.RunSQL("SET CONSTRAINTS ALL IMMEDIATE"),
        migrations.RemoveIndex(model_name="alert", name="alerts_to_mail"),
        migrations.RemoveField(model_name="alert", name="mail_due"),
    ]
