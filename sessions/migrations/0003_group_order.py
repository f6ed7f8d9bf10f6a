from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0002_list_indexes"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="denialtally",
            index=models.Index(
                fields=["group", "day", "spec", "agent", "last_at", "count"], name="group_order"
            ),
        ),
    ]
