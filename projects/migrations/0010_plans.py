import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('projects', '0009_tunnels_like_others'),
    ]

    operations = [
        migrations.CreateModel(
            name='Plan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('deleted_at', models.DateTimeField(editable=False, null=True)),
                ('name', models.CharField(max_length=200)),
                ('length', models.FloatField(validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(200000)], verbose_name='length to bore (m)')),
                ('profile', models.JSONField(blank=True, default=list)),
                ('start', models.DateField(verbose_name='first day of boring')),
                ('working_days', models.CharField(default='1234567', max_length=7, validators=[django.core.validators.RegexValidator('^(?=.)1?2?3?4?5?6?7?\\Z', 'Give days in order, such as 12345.')])),
                ('utilisation', models.FloatField(blank=True, help_text="The share of a working day's 24 hours that is spent boring, such as 0.3. If empty, the stops are those of the earlier drives.", null=True, validators=[django.core.validators.MinValueValidator(0.01), django.core.validators.MaxValueValidator(1)])),
                ('sources', models.JSONField(blank=True, default=list)),
                ('knowledge', models.JSONField(blank=True, default=list)),
                ('adopted', models.JSONField(editable=False, null=True)),
                ('machine', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='plans', to='projects.machine')),
                ('tunnel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='plans', to='projects.tunnel')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
    ]
