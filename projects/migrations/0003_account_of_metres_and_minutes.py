from typing import Any

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models

CAUSES = [
    ("ring_building", "Ring building", "routine"),
    ("regripping", "Regripping", "routine"),
    ("ground", "Ground and support", "delay"),
    ("supply", "Muck and supply", "delay"),
    ("survey", "Survey", "delay"),
    ("maintenance", "Maintenance", "machine"),
    ("cutters", "Cutters", "machine"),
    ("breakdown", "Breakdown", "machine"),
    ("outside", "Outside causes", "delay"),
    ("rest", "Planned rest", "planned"),
    ("unexplained", "Not explained", "delay"),
]


def add_causes(apps: Any, editor: Any) -> None:
    for project in apps.get_model("projects", "Project").objects.all():
        for code, name, counts_as in CAUSES:
            project.causes.create(code=code, name=name, counts_as=counts_as)


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0002_outbox_removal_clocks"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="shift",
            name="tunnel",
        ),
        migrations.RemoveField(
            model_name="stretch",
            name="tunnel",
        ),
        migrations.RemoveField(
            model_name="summary",
            name="drive",
        ),
        migrations.RemoveField(
            model_name="summary",
            name="revision",
        ),
        migrations.AddField(
            model_name="chunk",
            name="set_aside",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="chunk",
            name="stretches",
            field=models.BinaryField(db_default=b""),
        ),
        migrations.AddField(
            model_name="livemodel",
            name="behind_since",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="livemodel",
            name="follows_after",
            field=models.BigIntegerField(default=-1),
        ),
        migrations.AddField(
            model_name="summary",
            name="rulings",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="summary",
            name="standing",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="first_ring",
            field=models.IntegerField(
                blank=True,
                help_text="If empty, 1.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(-100),
                    django.core.validators.MaxValueValidator(100000),
                ],
                verbose_name="number of the ring at launch",
            ),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="ring_length",
            field=models.FloatField(
                blank=True,
                help_text="It measures the rings for which the logs have neither chainage nor stroke.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.1),
                    django.core.validators.MaxValueValidator(5),
                ],
                verbose_name="length of a ring (m)",
            ),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="state_column",
            field=models.CharField(
                blank=True,
                help_text="The column in which the PLC says why it stands.",
                max_length=200,
            ),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="working_days",
            field=models.CharField(
                default="1234567",
                help_text="From 1 for Monday to 7 for Sunday.",
                max_length=7,
                validators=[
                    django.core.validators.RegexValidator(
                        "^(?=.)1?2?3?4?5?6?7?\\Z", "Give days in order, such as 12345."
                    )
                ],
            ),
        ),
        migrations.AlterField(
            model_name="log",
            name="kind",
            field=models.CharField(
                choices=[
                    ("file", "Log"),
                    ("feed", "Rows sent by API"),
                    ("mapped", "Ground mapped at the face"),
                    ("design", "Design profile"),
                    ("shifts", "Shift sheet"),
                ],
                default="file",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="CalendarPeriod",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("holiday", "No work is planned"),
                            ("one_off", "It will not recur"),
                        ],
                        max_length=10,
                    ),
                ),
                ("first", models.DateField(verbose_name="from")),
                ("last", models.DateField(verbose_name="to")),
                ("remark", models.CharField(blank=True, max_length=500)),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calendar_periods",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["first", "id"],
            },
        ),
        migrations.CreateModel(
            name="Cause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                ("name", models.CharField(max_length=100)),
                (
                    "counts_as",
                    models.CharField(
                        choices=[
                            ("routine", "Part of the cycle"),
                            ("machine", "The machine is not available"),
                            ("delay", "Another delay"),
                            ("planned", "Not working time"),
                        ],
                        default="delay",
                        max_length=10,
                    ),
                ),
                ("code", models.CharField(blank=True, editable=False, max_length=20)),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="children",
                        to="projects.cause",
                        verbose_name="under",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="causes",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="CauseRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                ("value", models.FloatField()),
                (
                    "cause",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="projects.cause",
                    ),
                ),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cause_rules",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["value", "id"],
            },
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("set_aside", "Set the rows aside"),
                            ("keep", "Use the rows"),
                            ("renumbered", "A re-base or a reset"),
                            ("bored", "Really bored"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "axis",
                    models.CharField(
                        choices=[
                            ("time", "Time"),
                            ("chainage", "Chainage"),
                            ("ring", "Ring"),
                            ("row", "Row"),
                        ],
                        default="time",
                        max_length=10,
                    ),
                ),
                ("start", models.FloatField(help_text="A time is in seconds since 1970.")),
                ("end", models.FloatField()),
                ("remark", models.CharField(blank=True, max_length=500)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Milestone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                ("day", models.DateField(verbose_name="by the end of")),
                (
                    "metres",
                    models.FloatField(
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(200000),
                        ],
                        verbose_name="metres from launch",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="milestones",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["day"],
            },
        ),
        migrations.CreateModel(
            name="StopEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                ("start", models.FloatField(help_text="In seconds since 1970.")),
                (
                    "end",
                    models.FloatField(
                        blank=True, help_text="Null: until boring goes on.", null=True
                    ),
                ),
                ("remark", models.CharField(blank=True, max_length=500)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "cause",
                    models.ForeignKey(
                        blank=True,
                        help_text="Null leaves the cause as it was, and only adds the remark or splits the stop.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="entries",
                        to="projects.cause",
                    ),
                ),
                (
                    "log",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stop_entries",
                        to="projects.log",
                    ),
                ),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stop_entries",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.DeleteModel(
            name="Ring",
        ),
        migrations.DeleteModel(
            name="Shift",
        ),
        migrations.DeleteModel(
            name="Stretch",
        ),
        migrations.AddConstraint(
            model_name="cause",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                models.F("project"),
                condition=models.Q(("deleted_at", None)),
                name="cause_once",
            ),
        ),
        migrations.AddIndex(
            model_name="stopentry",
            index=models.Index(fields=["tunnel", "start"], name="projects_st_tunnel__4db979_idx"),
        ),
        migrations.RunSQL("UPDATE projects_summary SET watched_revision = 0, outlined = '{}'"),
        migrations.RunPython(add_causes),
        migrations.RunSQL("SET CONSTRAINTS ALL IMMEDIATE"),
    ]
