"""Denies or asks about the shell commands that destroy what cannot be brought back."""

from pydantic import Field

from hooks_registry.analysis.dangers.downloaded_code import RUNS_A_DOWNLOAD
from hooks_registry.analysis.dangers.findings import Danger, Places
from hooks_registry.analysis.dangers.scratch_repositories import leaves_its_folder
from hooks_registry.analysis.dangers.whole_line import dangers
from hooks_registry.analysis.shell import ShellCommand, read_shell
from hooks_registry.calls import PASS, Answer, Call
from hooks_registry.facts.disk import machine
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link


class DangerousCommands(Config):
    deleting: bool = Field(True, title="Deleting outside the workspace and temporary folders")
    git_work: bool = Field(True, title="Discarding git work or history")
    force_pushes: bool = Field(True, title="Force pushes")
    downloads: bool = Field(True, title="Running downloads")
    system: bool = Field(True, title="Disks and system-wide permissions")
    publishing: bool = Field(True, title="Publishing", description="Asks first.")
    infrastructure: bool = Field(True, title="Infrastructure teardown", description="Asks first.")
    databases: bool = Field(True, title="Dropping databases", description="Asks first.")
    credentials: bool = Field(True, title="Printing stored credentials", description="Asks first.")

    def summary(self) -> str:
        fields = type(self).model_fields
        groups = [str(field.title).lower() for name, field in fields.items() if getattr(self, name)]
        return f"Holds {'; '.join([*groups, 'commands that cannot be read'])}."


def _answer(command: ShellCommand, finding: Danger) -> Answer:
    reason = f"`{command.source:.200}` {finding.does}. {finding.instead}"
    return Answer("ask" if finding.asks else "deny", reason, unsure=finding.unsure)


def build(config: DangerousCommands, surroundings: Surroundings) -> Link:
    workspace = machine().resolve(surroundings.workspace)

    def judge(call: Call) -> Answer:
        reading = read_shell(call)
        if not (reading.commands or reading.fault):
            return PASS
        commands = reading.with_guesses
        private = surroundings.private and not leaves_its_folder(commands)
        own_home = surroundings.private and surroundings.boxed
        own_tmp = bool(call.disk.box and call.disk.box.tmp)
        places = Places(workspace, call.disk.real_path(call.home), private, own_home, own_tmp)
        found = [(c, one) for c, one in dangers(commands, places) if not (c.doubted and one.unsure)]
        fetched = {command for command, finding in found if finding is RUNS_A_DOWNLOAD}
        answers = [_answer(c, finding) for c, finding in found if getattr(config, finding.group)]
        unread = [reading.fault, *(c.unread for c in reading.commands if c not in fetched)]
        if why := next(filter(None, unread), None):
            reason = f"This command line cannot be read: {why}. Write it out plainly."
            answers.append(Answer("ask", reason, unsure=True))
        # A denial comes first, then what may hide one.
        return min(answers, key=lambda one: (one.verdict == "ask", not one.unsure), default=PASS)

    return Link(judge=judge)


KIND = Kind(
    name="dangerous_commands",
    title="Dangerous commands",
    description="Holds shell commands that destroy work, however they are wrapped or chained.",
    config=DangerousCommands,
    build=build,
)
