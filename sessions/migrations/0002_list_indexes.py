from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="decision",
            name="denials",
        ),
        migrations.RemoveIndex(
            model_name="decision",
            name="agent_sessi_hook_19c473_idx",
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("verdict__in", ("deny", "stop"))),
                fields=["-id", "ts", "hook", "run"],
                name="denials",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                models.Func("tool_name", template="SUBSTR(%(expressions)s, 1, 100)"),
                models.F("id"),
                condition=models.Q(("verdict__in", ("deny", "stop"))),
                name="denials_of_a_tool",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("verdict__in", ("deny", "stop"))),
                fields=["run", "-id"],
                name="denials_of_a_run",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("tool_name", "TodoWrite")),
                fields=["run", "-id"],
                name="task_lists",
            ),
        ),
        migrations.AddIndex(
            model_name="tally",
            index=models.Index(
                fields=["measure", "day", "key", "scripted", "spec", "amount"], name="tally_sums"
            ),
        ),
    ]
