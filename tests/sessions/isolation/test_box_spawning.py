import os
import signal
import sys

import pytest

from sessions.isolation.box import kernel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="A box needs Linux.")


@pytest.fixture(autouse=True, params=["this Python", "a Python built for an old glibc"])
def python(request, monkeypatch):
    def without_setsid(*arguments, **options):
        raise NotImplementedError

    if request.param != "this Python":
        monkeypatch.setattr(os, "posix_spawn", without_setsid)


def test_a_process_gets_a_session_its_environment_and_default_signals(tmp_path):
    argv = ["/bin/cat", "/proc/self/environ", "/proc/self/status"]
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    with (tmp_path / "output").open("w") as output:
        signals = {"setsigmask": (), "setsigdef": (signal.SIGPIPE,)}
        try:
            pid = kernel.spawn_in_session(argv, {"ONLY": "é"}, [output.fileno()] * 3, **signals)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
    assert os.getsid(pid) == pid
    assert os.waitpid(pid, 0) == (pid, 0)
    environ, status = (tmp_path / "output").read_text().split("\0")
    fields = dict(line.split(":", 1) for line in status.splitlines())
    assert environ == "ONLY=é"
    assert int(fields["SigBlk"], 16) == 0
    assert not int(fields["SigIgn"], 16) & 1 << signal.SIGPIPE - 1


def test_a_missing_program_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        kernel.spawn_in_session([str(tmp_path / "absent")], {}, [])
