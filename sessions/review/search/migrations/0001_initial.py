"""Words are split and folded before they are stored, so neither database parses any text."""

from typing import Any

from django.db import migrations

FORWARDS = {
    "sqlite": [
        """CREATE VIRTUAL TABLE search_index USING fts5(
            facets, words, content='agent_sessions_passage', content_rowid='id',
            tokenize='ascii', columnsize=0)""",
        # SQLite drops these if a later migration rebuilds the table. Passages are never updated.
        """CREATE TRIGGER search_add AFTER INSERT ON agent_sessions_passage BEGIN
            INSERT INTO search_index(rowid, facets, words) VALUES (new.id, new.facets, new.words);
        END""",
        """CREATE TRIGGER search_drop AFTER DELETE ON agent_sessions_passage BEGIN
            INSERT INTO search_index(search_index, rowid, facets, words)
            VALUES ('delete', old.id, old.facets, old.words);
        END""",
    ],
    "postgresql": [
        """ALTER TABLE agent_sessions_passage ADD COLUMN vector tsvector GENERATED ALWAYS AS
            (array_to_tsvector(string_to_array(btrim(facets || words), ' '))) STORED""",
        # With few common words on record, the planner takes rare ones for common, and scans.
        "ALTER TABLE agent_sessions_passage ALTER COLUMN vector SET STATISTICS 1000",
        "CREATE INDEX search_index ON agent_sessions_passage USING gin (vector)",
    ],
}
BACKWARDS = {
    "sqlite": ["DROP TRIGGER search_add", "DROP TRIGGER search_drop", "DROP TABLE search_index"],
    "postgresql": ["ALTER TABLE agent_sessions_passage DROP COLUMN vector"],
}


def running(statements: dict[str, list[str]]) -> Any:
    def run(apps: Any, editor: Any) -> None:
        for statement in statements[editor.connection.vendor]:
            editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("agent_sessions", "__first__")]
    operations = [migrations.RunPython(running(FORWARDS), running(BACKWARDS))]
