"""Runs a script on the real agent CLI, in this process, with no Django.

run = await run_script(tmp_path, {"tools": ["Bash"]}, [bash("echo hi")])
assert run.results == ["hi"]
"""

import asyncio
import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from claude_agent_sdk import ClaudeSDKClient

from sessions.agent.session_config import SessionConfig
from sessions.isolation import end_agent, tidy
from sessions.isolation.folders import Folders
from sessions.options import BuiltSession, build_session_options
from sessions.scripted import ScriptedModel

MCP_SERVER = str(Path(__file__).with_name("mcp_server.py"))


def call(tool, **tool_input):
    """A step with one call."""
    return {"calls": [{"tool": tool, "input": tool_input}]}


def write(path, content="text"):
    return call("Write", file_path=f"{{workspace}}/{path}", content=content)


def bash(command):
    return call("Bash", command=command)


def together(*steps):
    """The calls of several steps, in one message."""
    return {"calls": [one for step in steps for one in step["calls"]]}


def subagent(name, steps, prompt="Do the subagent's part."):
    tool_input = {"subagent_type": name, "description": name, "prompt": prompt}
    return {"calls": [{"tool": "Agent", "input": tool_input, "steps": steps}]}


def workspace_in(folder):
    """The workspace that a session in `folder` gets: inside the data folder, as a real run's is."""
    workspace = folder / "data" / "workspaces" / "run"
    workspace.mkdir(parents=True, exist_ok=True)
    return workspace


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@dataclass
class Session:
    built: BuiltSession
    model: ScriptedModel
    workspace: Path
    run_dir: Path
    messages: list = field(default_factory=list)

    @property
    def results(self):
        """What the model got back from each call."""
        return self.model.results()

    @property
    def instructions(self):
        """What Hookboard adds to the system prompt."""
        return Folders(self.run_dir).instructions.read_text()

    @property
    def told(self):
        return self.model.told()


@contextlib.contextmanager
def scripted_session(folder, spec, steps, *, hooks=None, definitions=(), driver=None, **config):
    """A built session and its model, not yet started.

    `hooks` are SDK callbacks, `definitions` the hooks that the spec names. `config` goes to
    SessionConfig.
    """
    config["hooks"] = definitions
    workspace = config.pop("workspace", None) or workspace_in(folder)
    run_dir = folder / "data" / "attempts" / "attempt"
    values = {f"secret:{name}": value for name, value in config.get("secrets", {}).items()}
    with ScriptedModel(steps, values={"workspace": str(workspace), **values}, record=True) as model:
        env = model.env | config.pop("env", {})
        built = build_session_options(
            SessionConfig(workspace=workspace, protected=[folder / "data"], env=env, **config),
            run_dir,
            {"name": "test", "script": steps, **spec},
            hooks,
            driver=driver,
        )
        try:
            yield Session(built, model, workspace, run_dir)
        finally:
            end_agent(run_dir)
            tidy(run_dir)


async def converse(options, *prompts):
    """Send each prompt in turn, and return every message that came back."""
    messages = []
    async with asyncio.timeout(120), ClaudeSDKClient(options) as client:
        for prompt in prompts:
            await client.query(prompt)
            messages += [message async for message in client.receive_response()]
    return messages


async def run_script(folder, spec, steps, *, prompt="Go.", hooks=None, **config):
    with scripted_session(folder, spec, steps, hooks=hooks, **config) as session:
        session.messages = await converse(session.built.options, prompt)
    return session
