from types import SimpleNamespace

import pytest
from django.db import OperationalError

from sessions.base import sqlite_write_lock


def execute(sql, *, in_transaction=False, then=lambda: "ran"):
    database = SimpleNamespace(
        vendor="sqlite",
        execute_wrappers=[],
        connection=SimpleNamespace(in_transaction=in_transaction),
        settings_dict={"OPTIONS": {"timeout": 0.01}},
    )
    sqlite_write_lock.take_turns(database)
    [wrapper] = database.execute_wrappers
    return wrapper(lambda *_: then(), sql, (), False, {"connection": database})


@pytest.mark.parametrize("sql", ["BEGIN IMMEDIATE", "INSERT INTO a", "UPDATE a", "DELETE FROM a"])
def test_a_write_waits_while_another_asks_for_the_lock(sql):
    with pytest.raises(OperationalError, match="locked"):
        execute("BEGIN IMMEDIATE", then=lambda: execute(sql))
    assert execute(sql) == "ran"


def test_a_read_and_the_holder_of_the_lock_do_not_wait():
    assert execute("BEGIN", then=lambda: execute("SELECT 1")) == "ran"
    assert execute("BEGIN", then=lambda: execute("UPDATE a", in_transaction=True)) == "ran"
