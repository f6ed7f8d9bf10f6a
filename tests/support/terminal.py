"""A person's machine, apart from the server's: `hookboard claude` with a scripted model."""

import json
import os
import shlex
import subprocess
import time
import uuid

from sessions.private_sdk import find_cli
from tests.support.stack import HOOKBOARD, Run, accepted, wait_for


def call(tool, **tool_input):
    return {"calls": [{"tool": tool, "input": tool_input}]}


def bash(command):
    return call("Bash", command=command)


def rule(word, action, **more):
    """A hook, named `word`, on the commands that hold that word."""
    match = [{"field": "command", "op": "regex", "value": rf"\b{word}\b"}]
    config = {"tools": ["Bash"], "match": match, "reason": f"The rule on {word} holds."}
    return {"name": word, "kind": "rule", "config": {**config, "action": action, **more}}


def verdicts(run):
    decided = (event["data"] for event in run.events("decision"))
    return [(one["tool_name"], one["verdict"], one["hook"]) for one in decided]


class Laptop:
    """It has its own home, project and spec, and knows only the URL and a token."""

    def __init__(self, folder, stack, hooks=(), **spec):
        self.stack, self.model, self.tag = stack, stack.model, uuid.uuid4().hex[:8]
        self.home, self.project, self._tmux = folder / "home", folder / "project", folder / "tmux"
        for made in (self.home / ".claude", self.project / ".claude"):
            made.mkdir(parents=True)
        self.spec = f"spec-{self.tag}"
        uses = [stack._store_hook(hook, self.tag) for hook in hooks]
        accepted(stack.api.post("/specs", json={"name": self.spec, "hooks": uses, **spec}))
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
            **self.model.env,
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "LANG": "C.UTF-8",
            "DISABLE_AUTOUPDATER": "1",
            # Without it, the CLI refuses root the mode that bypasses permissions.
            "IS_SANDBOX": "1",
            "HOOKBOARD_URL": stack.url,
            "HOOKBOARD_TOKEN": stack.token,
        }

    def prompt(self, steps, name="go"):
        """A prompt that starts a conversation in which the model plays `steps`."""
        prompt = f"{name} {self.tag}"
        self.model.serve(prompt, steps, {"workspace": str(self.project)})
        return prompt

    def command(self, *arguments, cli=None):
        own = ["--spec", self.spec, "--cli", str(cli or find_cli())]
        return [*HOOKBOARD, "claude", *own, "--", *arguments]

    def start(self, *arguments, cli=None, stdin=False):
        return subprocess.Popen(
            self.command(*arguments, cli=cli),
            cwd=self.project,
            env=self.env,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def claude(self, *arguments, cli=None, status=0):
        """Gives all that it printed."""
        process = self.start(*arguments, cli=cli)
        printed = process.communicate(timeout=120)[0]
        assert process.returncode == status, printed
        return printed

    def runs(self):
        """Oldest first."""
        found = reversed(self.stack.items("/runs", spec=self.spec))
        return [Run(self.stack, run["id"], self.spec, self.tag, "", self.project) for run in found]

    def run(self):
        return wait_for(self.runs, "a run")[-1]

    def files(self):
        return {path.name for path in self.project.iterdir()} - {".claude"}

    def open_terminal(self, *arguments):
        """A shell in tmux, in which `hookboard claude` is typed."""
        seen = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.env["ANTHROPIC_API_KEY"][-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude/.claude.json").write_text(json.dumps(seen))
        self.tmux("new-session", "-d", "-x", "220", "-y", "50", "bash", "--norc")
        self.tmux("send-keys", shlex.join(self.command(*arguments)), "Enter")

    def tmux(self, *arguments):
        return subprocess.run(
            ["tmux", "-f", os.devnull, "-S", self._tmux, *arguments],
            cwd=self.project,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
        ).stdout

    def screen(self):
        return " ".join(self.tmux("capture-pane", "-p").split())

    def shows(self, *texts):
        wait_for(lambda: all(map(self.screen().__contains__, texts)), self.screen)

    def type(self, text):
        self.tmux("send-keys", "C-u")
        self.tmux("send-keys", "-l", text)
        self.shows(text)
        self.tmux("send-keys", "Enter")

    def answer(self, command, key):
        self.press(f"{command} ╌", key)

    def press(self, asked, key):
        """Presses `key` in the prompt that shows `asked`. A new one ignores keys for a moment."""
        self.shows(asked)
        again_at = 0

        def is_answered():
            nonlocal again_at
            if asked not in self.screen():
                return True
            # Not at once, or a key meant for this prompt could answer the next.
            if time.monotonic() > again_at:
                self.tmux("send-keys", key)
                again_at = time.monotonic() + 1.5
            return False

        wait_for(is_answered, self.screen)
