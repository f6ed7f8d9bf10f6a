import pytest
from django.db import OperationalError
from django.test import RequestFactory

from dashboard.server.health import server_error


@pytest.mark.parametrize(
    ("path", "kind"), [("/", "text/html"), ("/api/v1/runs", "application/json")]
)
def test_a_database_that_is_away_gives_503_without_being_asked_again(path, kind):
    try:
        raise OperationalError("away")
    except OperationalError:
        response = server_error(RequestFactory().get(path))
    assert (response.status_code, response["Content-Type"].partition(";")[0]) == (503, kind)
    assert "Try again in a moment." in response.text
