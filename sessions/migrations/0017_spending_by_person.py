from datetime import UTC, datetime, time
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def days_to_quarters(apps: Any, schema_editor: Any) -> None:
    spending = apps.get_model("agent_sessions", "Spending").objects
    for day in list(spending.values_list("day", flat=True).distinct()):
        start = datetime.combine(day, time.min, UTC)
        spending.filter(day=day).update(quarter=int(start.timestamp() // 900))


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0016_named_approvers"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(model_name="spending", name="one_spending_a_day"),
        migrations.AddField(
            model_name="spending",
            name="quarter",
            field=models.IntegerField(default=0),
            preserve_default=False,
        ),
        migrations.RunPython(days_to_quarters),
        migrations.RemoveField(model_name="spending", name="day"),
        migrations.CreateModel(
            name="BudgetDefaults",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("daily_usd", models.FloatField(null=True)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="PersonalBudget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("daily_usd", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Total",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("measure", models.CharField(max_length=16)),
                ("key", models.CharField(max_length=100)),
                ("amount", models.FloatField()),
            ],
        ),
        migrations.AddField(
            model_name="attempt",
            name="sender",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="spending",
            name="person",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="spending",
            name="spec",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agent_sessions.spec",
            ),
        ),
        migrations.AddConstraint(
            model_name="spending",
            constraint=models.UniqueConstraint(
                fields=("quarter", "spec", "person"), name="one_spending"
            ),
        ),
        migrations.AddField(
            model_name="personalbudget",
            name="person",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="total",
            name="spec",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="agent_sessions.spec",
            ),
        ),
        migrations.AddConstraint(
            model_name="total",
            constraint=models.UniqueConstraint(fields=("spec", "measure", "key"), name="one_total"),
        ),
    ]
