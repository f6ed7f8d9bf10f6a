"""Asking the database's own full-text index. Words hold no quote, so quoting them is enough."""

from django.db import connection

from sessions.search.words import Phrase

_SQLITE = """SELECT rowid FROM search_index
    WHERE rowid >= %s AND rowid < %s AND search_index MATCH %s ORDER BY rowid DESC LIMIT %s"""
# A tsvector's positions end at 16,383, so the index finds the words and LIKE checks their order.
_POSTGRESQL = """SELECT id FROM agent_sessions_passage
    WHERE id >= %s AND id < %s AND vector @@ %s::tsquery AND words LIKE ALL(%s::text[])
    ORDER BY id DESC LIMIT %s"""


def newest_matching(phrases: list[Phrase], *, among: range, limit: int) -> list[int]:
    """The ids of passages that hold every phrase."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            query = " ".join(f'"{" ".join(phrase)}"' for phrase in phrases)
            cursor.execute(_SQLITE, [among.start, among.stop, query, limit])
        else:
            query = " & ".join(f"'{word}'" for phrase in phrases for word in phrase)
            orders = [f"% {' '.join(phrase)} %" for phrase in phrases if len(phrase) > 1]
            cursor.execute(_POSTGRESQL, (among.start, among.stop, query, orders, limit))
        return [row[0] for row in cursor.fetchall()]
