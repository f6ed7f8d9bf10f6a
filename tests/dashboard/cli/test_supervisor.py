import pytest

from dashboard.cli.launcher import supervisor
from dashboard.installation import SetupError


def test_a_part_that_keeps_dying_is_given_up_on(monkeypatch, capfd):
    monkeypatch.setattr(supervisor, "MOST_RESTARTS", 1)
    child = supervisor.Child("worker", ["no-such-command"])
    child.start()
    with pytest.raises(SetupError, match=r"did not start \(exit status 2\)"):
        child.wait_until_ready()
    with pytest.raises(SetupError, match="The worker keeps stopping"):
        supervisor.keep_running([child])
    child.stop()
    assert capfd.readouterr().err.count("Starting it again") == 1
