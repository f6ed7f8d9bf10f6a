"""Folds stored passages as queries are folded. Only text beyond printable ASCII can differ."""

from typing import Any

from django.db import migrations

from sessions.review.digest.passages import indexed, texts

_BATCH = 500


def fold_again(apps: Any, editor: Any) -> None:
    passages = apps.get_model("agent_sessions", "Passage").objects.using(editor.connection.alias)
    rows, last = passages.select_related("event").order_by("id"), 0
    while batch := list(rows.filter(id__gt=last)[:_BATCH]):
        last, changed = batch[-1].pk, []
        for row in batch:
            text = texts(row.event).get(row.kind, "")
            if text.isascii() and "\\x1b" not in repr(row.event.data):
                continue
            if (words := indexed(text)) != row.words:
                row.words = words
                changed.append(row)
        # SQLite's index follows inserts and deletes only. The ids keep the order of hits.
        passages.filter(id__in=[row.pk for row in changed]).delete()
        passages.bulk_create(changed)


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial"), ("agent_sessions", "0003_group_order")]
    operations = [migrations.RunPython(fold_again, migrations.RunPython.noop)]
