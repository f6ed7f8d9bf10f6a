import os
import sys

import pytest

from sessions.isolation import probe, sandbox_problem

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Bubblewrap is for Linux.")


def test_a_missing_bubblewrap_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "defpath", str(tmp_path))

    assert "needs bubblewrap" in sandbox_problem()


@pytest.mark.parametrize(
    ("mark", "fix"),
    [
        ("container", "seccomp=unconfined"),
        ("apparmor", "AppArmor"),
        ("none", "max_user_namespaces"),
    ],
)
def test_a_refused_namespace_gets_its_causes_fix(tmp_path, monkeypatch, mark, fix):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: Permission denied' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / mark).write_text("1\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "defpath", str(tmp_path))
    monkeypatch.setattr(probe, "CONTAINER_MARKS", [tmp_path / "container"])
    monkeypatch.setattr(probe, "APPARMOR_SWITCH", tmp_path / "apparmor")

    problem = sandbox_problem()

    assert fix in problem
    assert "bwrap: Permission denied" in problem
