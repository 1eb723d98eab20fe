import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('projects', '0010_plans'),
    ]

    operations = [
        migrations.AddField(
            model_name='tunnel',
            name='regular_ratio_from',
            field=models.FloatField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(10)], verbose_name='least torque ratio of regular advance'),
        ),
        migrations.AddField(
            model_name='tunnel',
            name='regular_ratio_to',
            field=models.FloatField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(10)], verbose_name='greatest torque ratio of regular advance'),
        ),
        migrations.AlterField(
            model_name='job',
            name='kind',
            field=models.CharField(choices=[('import', 'Import'), ('remove', 'Remove a log'), ('reread', 'Read the logs again'), ('go_live', 'Make a run live'), ('restore', 'Restore a log'), ('refit', 'Fit a model again'), ('purge', 'Erase what can no longer be restored'), ('reports', 'Mail the scheduled reports'), ('run', 'Run'), ('tune', 'Tune a classifier'), ('gains', 'Measure the gain from transfer')], max_length=10),
        ),
        migrations.AlterField(
            model_name='mail',
            name='kind',
            field=models.CharField(choices=[('invitation', 'Invitation'), ('password', 'Password link'), ('alert', 'Alert'), ('report', 'Report')], max_length=10),
        ),
        migrations.CreateModel(
            name='ContractRate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('deleted_at', models.DateTimeField(editable=False, null=True)),
                ('ground_class', models.CharField(max_length=100)),
                ('metres_a_day', models.FloatField(validators=[django.core.validators.MinValueValidator(0.01), django.core.validators.MaxValueValidator(500)], verbose_name='metres a day of work')),
                ('tunnel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='contract_rates', to='projects.tunnel')),
            ],
            options={
                'ordering': ['ground_class', 'id'],
            },
        ),
        migrations.CreateModel(
            name='IssuedReport',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('period', models.CharField(choices=[('shift', 'Shift'), ('day', 'Day'), ('week', 'Week'), ('month', 'Month')], max_length=10)),
                ('date', models.DateField(help_text="The period's first working day. Any of its days will do.")),
                ('shift', models.PositiveSmallIntegerField(default=1, help_text='Counted from 1.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('sections', models.JSONField(default=list)),
                ('title', models.TextField()),
                ('document', models.JSONField()),
                ('pdf', models.BinaryField()),
                ('xlsx', models.BinaryField()),
                ('author', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('tunnel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='issued_reports', to='projects.tunnel')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.AddField(
            model_name='mail',
            name='report',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='mail', to='projects.issuedreport'),
        ),
        migrations.CreateModel(
            name='Logo',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('image', models.BinaryField()),
                ('project', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='logo', to='projects.project')),
            ],
        ),
        migrations.CreateModel(
            name='ReportComment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('deleted_at', models.DateTimeField(editable=False, null=True)),
                ('period', models.CharField(choices=[('shift', 'Shift'), ('day', 'Day'), ('week', 'Week'), ('month', 'Month')], max_length=10)),
                ('date', models.DateField(help_text="The period's first working day. Any of its days will do.")),
                ('shift', models.PositiveSmallIntegerField(default=1, help_text='Counted from 1.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('text', models.TextField(max_length=5000, verbose_name='comment')),
                ('author', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('tunnel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='report_comments', to='projects.tunnel')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='ReportSchedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('deleted_at', models.DateTimeField(editable=False, null=True)),
                ('period', models.CharField(choices=[('shift', 'Shift'), ('day', 'Day'), ('week', 'Week'), ('month', 'Month')], default='week', max_length=10)),
                ('sections', models.JSONField(blank=True, default=list, help_text='Empty: all of them.')),
                ('recipients', models.JSONField(default=list, help_text='The e-mail addresses of members.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('tunnel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='report_schedules', to='projects.tunnel')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='issuedreport',
            name='schedule',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='issued', to='projects.reportschedule'),
        ),
        migrations.AddConstraint(
            model_name='issuedreport',
            constraint=models.UniqueConstraint(models.F('schedule'), models.F('period'), models.F('date'), models.F('shift'), name='mailed_once'),
        ),
    ]
