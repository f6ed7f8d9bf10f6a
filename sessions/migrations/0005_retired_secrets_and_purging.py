from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


def mask_earlier_records(apps: Any, editor: Any) -> None:
    """For the secrets that were stored before this release."""
    alias = editor.connection.alias
    if apps.get_model("agent_sessions", "Secret").objects.using(alias).exists():
        apps.get_model("agent_sessions", "MaskingJob").objects.using(alias).create()


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0004_replay_other_specs"),
    ]

    operations = [
        migrations.CreateModel(
            name="DeletedRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run_id", models.UUIDField(unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="RetiredSecret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("sealed_value", models.TextField()),
                ("retired_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="MaskingJob",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("table", models.CharField(default="", max_length=100)),
                ("after", models.CharField(default="", max_length=64)),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agent_sessions.run",
                    ),
                ),
            ],
        ),
        migrations.RunPython(mask_earlier_records, migrations.RunPython.noop),
    ]
