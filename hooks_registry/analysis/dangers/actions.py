"""Tables that tell what a program does from its subcommands and options."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from hooks_registry.analysis.shell import ShellCommand, Word, parse_options
from hooks_registry.analysis.shell.arguments import from_the_action

ANY = "*"
"""In a table, any program that takes subcommands. Most tools name their actions alike."""
LATER = r"(\S+ ){0,8}"
"""In a pattern, lets other operands come first."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VALUED = (
    "-n -f -p -m -w -C --namespace --context --kubeconfig --file --profile --region --project"
    " --filter --workspace --prefix --registry --app --endpoint-url --output --name --message"
    " --title --body --query --search --label --description --task --exclude-task"
)
_OWN_VALUED = {
    **dict.fromkeys(["gradle", "gradlew"], "-x"),
    **dict.fromkeys(["mvn", "mvnw"], "-P -pl"),
    **dict.fromkeys(["docker", "docker-compose", "podman"], "--env-file --project-name"),
    **dict.fromkeys(["kubectl", "oc", "k"], "-o -l --selector"),
    "heroku": "-a -r --remote",
    "git": "-c",
}
_NO_SUBCOMMANDS = _names(
    "echo printf man info help tldr which type whereis command alias export unset local read set "
    "test [ [[ : true false cd pushd grep egrep fgrep rg ag ack sed awk gawk jq yq tr cut sort "
    "uniq wc head tail cat bat less more tee diff cmp ls tree stat file du find fd locate mkdir "
    "rmdir touch rm cp mv ln chmod chown tar zip unzip rsync scp basename dirname realpath ps "
    "pgrep pkill logger say vi vim nvim nano emacs code curl wget git hg svn pytest jest vitest "
    "mocha rspec tox nox ruff black mypy pylint flake8 eslint prettier tsc gcc claude llm ollama "
    "apt apt-get apt-cache pip pip3 systemctl service run"
)
_RUNS_FILES = re.compile(r"(python|pypy|node|tsx|ts-node|ruby|php|perl|(ba|z)?sh)[\d.]*")
_ENTRY_POINTS = _names("manage.py setup.py artisan console ace yii cake spark craft rails rake")
_PLAIN_WORDS = _names("pass np pop k cr")
"""Among another program's arguments, these seldom name the program that they could."""
_NAMES_FOLLOW = re.compile(
    r"test|t|bench|add|install|i|new|init|create|generate|g|make(:\S+)?|help|search|grep|why|logs?"
)
_FLAG = re.compile(r"-[qvy]+|--(force|yes|quiet|silent|verbose|locked|offline|no-.*)?|.*=.*", re.S)
_SWITCHES = ("-f", "-p", "-m")
_BUILDERS = _names("mvn mvnw gradle gradlew make just task")
_MAX_WORDS = 40
_MAX_WORD = 200
_DRY_RUN = re.compile(
    r"(?i:--?(dry-?run|dry|no-?act|no-?op|what-?if|simulate|pretend|preview(-only)?|list-only)"
    r"|-Ddry-?run|-Dmaven\.deploy\.skip)(=(client|server|true|1))?|--generate-cli-skeleton(=.*)?|-dryRunOutput=.*"
)


class Action(NamedTuple):
    """One use of a program. All three are regular expressions for whole words."""

    operands: str
    """Matches from the first operand on."""
    needs: str = ""
    """Must be among the arguments."""
    unless: str = ""
    """Must not be among the arguments."""


def is_a_dry_run(command: ShellCommand) -> bool:
    texts = [word.text for word in command.arguments]
    return "--no-dry-run" not in texts and any(
        _DRY_RUN.fullmatch(text) and after not in ("false", "none")
        for text, after in zip(texts, [*texts[1:], ""], strict=False)
    )


class Invocation:
    """A command as the tables see it: `php bin/console x` is the program `console`."""

    def __init__(self, command: ShellCommand) -> None:
        self.command = command
        self.program, self.words = command.program, command.arguments
        if _RUNS_FILES.fullmatch(self.program) and command.script in self.words:
            self.words = self.words[self.words.index(command.script) + 1 :]
            name = str(command.script).rpartition("/")[2].removesuffix(".php")
            self.program = name if name in _ENTRY_POINTS else ""
        self.program = self.program.removesuffix(".sh").removesuffix(".exe")
        if command.vague and self.program in _PLAIN_WORDS:
            self.program = ""

    @cached_property
    def arguments(self) -> str:
        return " ".join(map(_one_word, self.words))

    @cached_property
    def readings(self) -> set[str]:
        """Its operands, for each way in which the options may be meant."""
        valued = f"{_VALUED} {_OWN_VALUED.get(self.program, '')}"
        starts = [self.words, *from_the_action(self.command, valued)]
        found = [parse_options(words, valued).operands for words in starts]
        # For some programs these take no value, as in `gsutil -m rm`.
        if any(word.text in _SWITCHES for word in self.words) and self.program not in _BUILDERS:
            valued = " ".join(name for name in _VALUED.split() if name not in _SWITCHES)
            found.append(parse_options(self.words, valued).operands)
        return {" ".join(map(_one_word, words[:_MAX_WORDS])) for words in found}

    @cached_property
    def subcommands(self) -> str:
        """The operands that are surely no option's value, and no name that the user chose."""
        command, found, before = self.command, [], ""
        if command.wraps or not self.program or self.program in _NO_SUBCOMMANDS:
            return ""
        if _RUNS_FILES.fullmatch(self.program):
            return ""
        path = command.words[0].text
        if "/" in path and "bin/" not in path and self.program not in _ENTRY_POINTS:
            return ""  # The program that is being written, which the agent is trying out.
        for word in self.words[:_MAX_WORDS]:
            if word.text[:1] != "-" and (before[:1] != "-" or _FLAG.fullmatch(before)):
                if _NAMES_FOLLOW.fullmatch(word.text):
                    break
                found.append(_one_word(word))
            before = word.text
        return " ".join(found)


def _one_word(word: Word) -> str:
    return re.sub(r"\s", "·", word.text[:_MAX_WORD]) or "·"


class ActionTable:
    """Actions by program. A key names several programs, split by spaces."""

    def __init__(self, *rows: Mapping[str, str | Action], but: str = "") -> None:
        """`but` names the programs for which the words in the rows of ANY mean something else."""
        self._but = _names(but)
        self._actions: dict[str, list[Action]] = {}
        for programs, action in (row for part in rows for row in part.items()):
            for program in programs.split():
                known = self._actions.setdefault(program, [])
                known.append(Action(action) if isinstance(action, str) else action)

    def lists(self, call: Invocation, *, even_if_vague: bool = False) -> bool:
        """The rows of ANY skip a vague guess, unless their words could mean nothing else."""
        own = self._actions.get(call.program, [])
        if any(_is(action, call, text) for action in own for text in call.readings):
            return True
        if call.command.vague and not even_if_vague:
            return False
        general = self._actions[ANY] if call.subcommands and call.program not in self._but else []
        return any(_is(action, call, call.subcommands) for action in general)


def _is(action: Action, call: Invocation, operands: str) -> bool:
    def has(words: str) -> bool:
        return re.search(rf"(?<!\S)({words})(?![^\s=])", call.arguments) is not None

    return bool(
        re.match(rf"({action.operands})( |$)", operands)
        and (not action.needs or has(action.needs))
        and not (action.unless and has(action.unless))
    )
