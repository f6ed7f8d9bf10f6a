"""A passage names its spec by id, which a rename leaves as it is."""

from typing import Any

from django.db import migrations
from django.db.models import TextField, Value
from django.db.models.functions import Concat, Substr

from sessions.review.digest.passages import facet


def name_specs_by_id(apps: Any, editor: Any) -> None:
    alias = editor.connection.alias
    passages = apps.get_model("agent_sessions", "Passage").objects.using(alias)
    for spec in apps.get_model("agent_sessions", "Spec").objects.using(alias):
        # The spec's is the second facet. Each has 13 characters, and a space follows it.
        parts = Substr("facets", 1, 14), Value(facet("spec", spec.pk)), Substr("facets", 28)
        passages.filter(event__run__spec=spec).update(
            facets=Concat(*parts, output_field=TextField())
        )
    if editor.connection.vendor == "sqlite":
        editor.execute("INSERT INTO search_index(search_index) VALUES ('rebuild')")


class Migration(migrations.Migration):
    dependencies = [("search", "0002_fold_again")]
    operations = [migrations.RunPython(name_specs_by_id, migrations.RunPython.noop)]
