"""`hookboard claude -- -p` beside plain Claude Code and nah: python -m tests.benchmarks.terminal"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sessions.private_sdk import find_cli
from tests.benchmarks.report import heading, median_and_range, row
from tests.benchmarks.rig import rig
from tests.support.stack import HOOKBOARD

CALLS = 20
NAH = "0.11.0"
TOOLS = Path(__file__).parents[2] / ".tools"
PLAIN, OURS, THEIRS = "Claude Code", "`hookboard claude`", f"nah {NAH}"


def install_nah():
    """Into an environment of its own. It has no dependencies, and by default uses no network."""
    folder, uv = TOOLS / f"nah-{NAH}", TOOLS / "bin/uv"
    if not (folder / "bin/nah").exists():
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        how = ["-q", "--no-config", "--no-deps", "--only-binary", ":all:", "--compile-bytecode"]
        subprocess.run([uv, "pip", "install", *how, "-p", folder, f"nah=={NAH}"], check=True)
    return folder / "bin/nah"


def commands():
    cli = str(find_cli())
    hook = {"type": "command", "command": shlex.join([str(install_nah()), "_claude-hook"])}
    # The events for which nah registers itself.
    events = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
    settings = {"hooks": {event: [{"matcher": "Bash", "hooks": [hook]}] for event in events}}
    return {
        PLAIN: [cli],
        OURS: [*HOOKBOARD, "claude", "--spec", "open", "--cli", cli, "--"],
        THEIRS: [cli, "--settings", json.dumps(settings)],
    }


def trial(both, name, command, home):
    """Milliseconds a call, to the model's first request, and from its last to the exit."""
    stack, prompt = both.stack, both.prompt(CALLS)
    (project := home / "project").mkdir(parents=True, exist_ok=True)
    (nah_log := home / ".config/nah/nah.log").unlink(missing_ok=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "DISABLE_AUTOUPDATER": "1"}
    env |= stack.model.env | {"CLAUDE_CONFIG_DIR": str(home / ".claude")}
    if name == OURS:
        env |= {"HOOKBOARD_URL": stack.url, "HOOKBOARD_TOKEN": stack.token}
    began = time.monotonic()
    done = subprocess.run(
        [*command, "-p", prompt, "--allowedTools", "Bash"],
        cwd=project,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    ended = time.monotonic()
    assert done.returncode == 0, done
    first, *_, last = both.asked(prompt, CALLS)
    if name == OURS:
        run = stack.items("/runs", spec="open")[0]
        assert (run["state"], run["call_count"]) == ("succeeded", CALLS), run
    if name == THEIRS:
        assert f"echo step {CALLS - 1}" in nah_log.read_text()
    return (last - first) / CALLS * 1000, (first - began) * 1000, (ended - last) * 1000


def main(trials):
    sessions = commands()
    times = {name: [] for name in sessions}
    with rig() as both, tempfile.TemporaryDirectory() as homes:
        for _ in range(trials + 1):
            for number, (name, command) in enumerate(sessions.items()):
                times[name].append(trial(both, name, command, Path(homes, str(number))))

    columns = ("Time per Bash call", "More", "Start to first model request", "More", "Exit", "More")
    heading("In a terminal, with the server on loopback", "Session", *columns)
    figures = {name: list(zip(*rounds[1:], strict=True)) for name, rounds in times.items()}
    for name, measured in figures.items():
        cells = []
        for values, plain, digits in zip(measured, figures[PLAIN], (1, 0, 0), strict=True):
            more = statistics.median(values) - statistics.median(plain)
            cells += [median_and_range(values, "ms", digits)]
            cells += ["" if name == PLAIN else f"{more:.{digits}f} ms"]
        row(name, *cells)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
