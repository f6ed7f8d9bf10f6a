import re
import subprocess

import pytest

from tests.support.stack import HOOKBOARD, environment


def verdicts(output):
    return {part: verdict for verdict, part in re.findall(r"^(ok|FIX) +(\w+)", output, re.M)}


@pytest.mark.sandbox
@pytest.mark.slow
def test_a_running_installation_is_well(stack):
    parts = ["Database", "Redis", "Workers", "Agent", "Sandbox", "Settings", "Credentials"]
    assert verdicts(stack.output("doctor")) == dict.fromkeys(parts, "ok")


def test_each_missing_part_comes_with_its_remedy(tmp_path):
    env = environment(tmp_path / "data")
    done = subprocess.run(
        [*HOOKBOARD, "doctor"], env=env, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (1, "")
    found = verdicts(done.stdout)
    assert [found[part] for part in ("Database", "Redis", "Workers", "Credentials")] == ["FIX"] * 4
    for remedy in ("REDIS_URL", "hookboard worker", "ANTHROPIC_API_KEY"):
        assert remedy in done.stdout
