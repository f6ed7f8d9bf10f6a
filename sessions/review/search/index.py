"""Asking the database's own full-text index. Words hold no quote, so quoting them is enough."""

from collections.abc import Sequence

from django.db import connection

from sessions.review.digest.words import Phrase

_SQLITE = """SELECT rowid FROM search_index
    WHERE rowid >= %s AND rowid < %s AND search_index MATCH %s ORDER BY rowid DESC LIMIT %s"""
# A tsvector's positions end at 16,383, so the index finds the words and LIKE checks their order.
# GIN cannot stop early, and the planner would read every row for common words that never meet.
# So the latest rows are read first, and the index is asked only if they do not fill a page.
_POSTGRESQL = """WITH latest AS (
        SELECT id, vector, words FROM agent_sessions_passage
        WHERE id >= %(start)s AND id < %(stop)s ORDER BY id DESC LIMIT 2000
    ), near AS MATERIALIZED (
        SELECT id FROM latest
        WHERE vector @@ %(query)s::tsquery AND words LIKE ALL(%(orders)s::text[])
        ORDER BY id DESC LIMIT %(limit)s
    ), anywhere AS MATERIALIZED (
        SELECT id FROM agent_sessions_passage
        WHERE vector @@ %(query)s::tsquery AND words LIKE ALL(%(orders)s::text[])
        AND id >= %(start)s AND id < %(stop)s AND (SELECT count(*) FROM near) < %(limit)s
    )
    SELECT id FROM near UNION SELECT id FROM anywhere ORDER BY id DESC LIMIT %(limit)s"""


def newest_matching(
    phrases: list[Phrase], *, among: range, limit: int, one_of: Sequence[str] = ()
) -> list[int]:
    """The ids of passages that hold every phrase, and one of the words `one_of`, if any."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            query = " ".join(f'"{" ".join(phrase)}"' for phrase in phrases)
            if either := " OR ".join(f'"{word}"' for word in one_of):
                query = f"({query}) AND ({either})"
            cursor.execute(_SQLITE, [among.start, among.stop, query, limit])
        else:
            query = " & ".join(f"'{word}'" for phrase in phrases for word in phrase)
            if either := " | ".join(f"'{word}'" for word in one_of):
                query += f" & ({either})"
            orders = [f"% {' '.join(phrase)} %" for phrase in phrases if len(phrase) > 1]
            bounds = {"start": among.start, "stop": among.stop, "limit": limit}
            cursor.execute(_POSTGRESQL, {"query": query, "orders": orders, **bounds})
        return [row[0] for row in cursor.fetchall()]
