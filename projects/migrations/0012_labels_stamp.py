from typing import Any

import django.db.models.deletion
from django.db import migrations, models

# A deletion adds no stamp, as the tunnel itself may be going.
TRIGGERS: list[Any] = [
    """INSERT INTO projects_labelsstamp (tunnel_id, stamp)
    SELECT tunnel_id, gen_random_uuid() FROM projects_groundinterval GROUP BY tunnel_id""",
    """CREATE FUNCTION stamp_labels() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF TG_OP = 'DELETE' THEN
        UPDATE projects_labelsstamp SET stamp = gen_random_uuid()
        WHERE tunnel_id IN (SELECT tunnel_id FROM changed);
    ELSE
        INSERT INTO projects_labelsstamp (tunnel_id, stamp)
        SELECT tunnel_id, gen_random_uuid() FROM changed GROUP BY tunnel_id
        ON CONFLICT (tunnel_id) DO UPDATE SET stamp = excluded.stamp;
    END IF;
    RETURN NULL; END $$""",
    *(
        f"CREATE TRIGGER stamp_{event} AFTER {event} ON projects_groundinterval"
        f" REFERENCING {rows} TABLE AS changed EXECUTE FUNCTION stamp_labels()"
        for event, rows in (("insert", "NEW"), ("update", "NEW"), ("delete", "OLD"))
    ),
]


class Migration(migrations.Migration):

    dependencies = [
        ('projects', '0011_claims_and_reports'),
    ]

    operations = [
        migrations.CreateModel(
            name='LabelsStamp',
            fields=[
                ('tunnel', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='projects.tunnel')),
                ('stamp', models.UUIDField()),
            ],
        ),
        migrations.RunSQL(TRIGGERS, "DROP FUNCTION stamp_labels CASCADE"),
    ]
