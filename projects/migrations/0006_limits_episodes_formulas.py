import re
from typing import Any

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

_NEW_CHANNELS = {
    **dict.fromkeys(("flow_in", "flow_out"), "m³/h"),
    **dict.fromkeys(("density_in", "density_out"), "t/m³"),
    **dict.fromkeys(("deviation_horizontal", "deviation_vertical", "settlement"), "mm"),
    **{"grout_volume": "m³", "grout_pressure": "bar", "foam": "l/min", "muck_weight": "t"},
}


def keep_stored_names(apps: Any, schema_editor: Any) -> None:
    """A site's own column that has a new channel's name becomes that channel, values unchanged."""
    for model in (apps.get_model("projects", name) for name in ("Tunnel", "Log")):
        for record in model._base_manager.only("mapping").iterator():
            changed = False
            for entry in record.mapping.values():
                kind = re.sub(r"_\d+$", "", entry.get("name", ""))
                if entry.get("channel") is None and kind in _NEW_CHANNELS:
                    entry.update(channel=kind, unit=_NEW_CHANNELS[kind], confirmed=True)
                    changed = True
            if changed:
                record.save(update_fields=["mapping"])


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0005_readings_and_feeds"),
    ]

    operations = [
        migrations.CreateModel(
            name="Acknowledgement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("by", models.CharField(max_length=254)),
                ("note", models.TextField(blank=True, max_length=2000)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Formula",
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
                    "expression",
                    models.CharField(help_text="Such as [flow_out] - [flow_in].", max_length=500),
                ),
                (
                    "unit",
                    models.CharField(
                        blank=True,
                        help_text="If empty, it follows from the columns' units.",
                        max_length=30,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AlterModelOptions(
            name="threshold",
            options={"ordering": ["id"], "verbose_name": "limit"},
        ),
        migrations.RemoveConstraint(
            model_name="alert",
            name="one_alert_per_episode",
        ),
        migrations.RemoveField(
            model_name="summary",
            name="watched_position",
        ),
        migrations.AddField(
            model_name="alert",
            name="column",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="alert",
            name="episode_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="alert",
            name="episodes",
            field=models.JSONField(default=list, help_text="Up to 20, the worst among them."),
        ),
        migrations.AddField(
            model_name="alert",
            name="excess",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="alert",
            name="grown_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="last",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="level",
            field=models.CharField(
                choices=[("amber", "Amber"), ("red", "Red")], default="amber", max_length=5
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="spans",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="alert",
            name="withdrawn",
            field=models.BooleanField(
                default=False,
                help_text="The rows or the limit were changed, and show no such episode.",
            ),
        ),
        migrations.AddField(
            model_name="chunk",
            name="scan_keys",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(), db_default=[]
            ),
        ),
        migrations.AddField(
            model_name="chunk",
            name="scans",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BinaryField(), db_default=[]
            ),
        ),
        migrations.AddField(
            model_name="summary",
            name="alerts_behind_from",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="threshold",
            name="figure",
            field=models.CharField(
                blank=True,
                choices=[
                    ("mean", "mean"),
                    ("min", "least"),
                    ("max", "greatest"),
                    ("increase", "increase"),
                ],
                help_text="Of each ring. If empty, each row.",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="threshold",
            name="first_ring",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="threshold",
            name="from_chainage",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="threshold",
            name="ground_class",
            field=models.CharField(
                blank=True, help_text="As mapped, or else as designed.", max_length=100
            ),
        ),
        migrations.AddField(
            model_name="threshold",
            name="last_ring",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="threshold",
            name="level",
            field=models.CharField(
                choices=[("amber", "Amber"), ("red", "Red")], default="red", max_length=5
            ),
        ),
        migrations.AddField(
            model_name="threshold",
            name="seconds",
            field=models.FloatField(
                blank=True,
                help_text="If empty, every excursion is an episode, and one of 10 s raises an alert.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(86400),
                ],
                verbose_name="for at least (s)",
            ),
        ),
        migrations.AddField(
            model_name="threshold",
            name="to_chainage",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="lining_diameter",
            field=models.FloatField(
                blank=True,
                help_text="With the machine's diameter, it gives the annulus that grout must fill.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.2),
                    django.core.validators.MaxValueValidator(25),
                ],
                verbose_name="outer diameter of the lining (m)",
            ),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="ring_columns",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="Pairs of column and figure, for the table of rings.",
            ),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="tags",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="A `label` and a `unit` for any header or column.",
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="acknowledged_at",
            field=models.DateTimeField(help_text="For the first time.", null=True),
        ),
        migrations.AlterField(
            model_name="alert",
            name="kind",
            field=models.CharField(
                choices=[
                    ("near_limit", "Torque near the limit"),
                    ("forecast", "Torque may pass the limit"),
                    ("departure", "Torque far from expected"),
                    ("ground", "Change of ground ahead"),
                    ("threshold", "Limit passed"),
                    ("silence", "Feed gone silent"),
                ],
                max_length=12,
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["tunnel", "last"], name="projects_al_tunnel__b4b345_idx"),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None), ("spans", [])),
                fields=("tunnel", "kind", "cause"),
                name="one_alert_per_warning",
            ),
        ),
        migrations.AddField(
            model_name="acknowledgement",
            name="alert",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="acknowledgements",
                to="projects.alert",
            ),
        ),
        migrations.AddField(
            model_name="formula",
            name="tunnel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="formulas",
                to="projects.tunnel",
            ),
        ),
        migrations.RunSQL(
            [
                "SET CONSTRAINTS ALL IMMEDIATE",
                'INSERT INTO projects_acknowledgement (alert_id, at, "by", note)'
                " SELECT id, acknowledged_at, acknowledged_by, note FROM projects_alert"
                " WHERE acknowledged_at IS NOT NULL ORDER BY id",
                "UPDATE projects_summary SET watched_revision = 0",
            ]
        ),
        migrations.RunPython(keep_stored_names),
        migrations.RemoveField(
            model_name="alert",
            name="acknowledged_by",
        ),
        migrations.RemoveField(
            model_name="alert",
            name="note",
        ),
    ]
