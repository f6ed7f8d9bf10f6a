"""Django's backend, with no state that outlives a transaction.

A pooler such as PgBouncer may give each transaction another connection to the server.
"""

from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        super().set_autocommit(autocommit, *args, **kwargs)
        if not autocommit:
            # A worker that freezes inside a transaction would keep its run from the reaper.
            try:
                with self.wrap_database_errors:
                    self.connection.execute("SET LOCAL idle_in_transaction_session_timeout = '20s'")
            except BaseException:
                self.close()  # `atomic` has not begun, so it would not restore autocommit.
                raise

    def chunked_cursor(self) -> Any:
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()
