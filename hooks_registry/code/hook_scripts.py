"""Reads a command hook for the scripts that it is made of, and for signs of other code."""

import ast
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word, parse_options, read_line
from hooks_registry.code import programs
from hooks_registry.code.programs import python_imports, python_starts
from hooks_registry.facts.disk import Disk
from hooks_registry.facts.scope import within
from hooks_registry.kind import Surroundings
from hooks_registry.links import HookFault

MAX_FILES = 500
_MAX_SCRIPT_BYTES = 2**20
_QUOTED = re.compile(r"""["']([\w./@:-]+)["']""")
_NODE_MODULE = re.compile(r"""(?:require\(|from |import\(?) *["']([\w@][^"']*)""")
_NODE_OWN = re.compile(r"node:.*|(crypto|fs|https?|os|path|process|readline|url|util)(/.*)?")
_STARTS_PROGRAMS = re.compile(r"child_process|\b(system|spawn|popen|shell_exec|Open3)\b")


class HookScripts:
    """Finds the scripts of a command hook by reading its command, and then each script.

    `checks_work` is for events after the agent's work, when hooks tend to run that work. In this
    module, None stands for a folder or word that is known only when the hook runs.
    """

    def __init__(
        self,
        command: str,
        surroundings: Surroundings,
        *,
        cwd: str | None,
        checks_work: bool,
        plugin: str = "",
    ) -> None:
        self.files: dict[str, None] = {}
        """The hook's scripts, in the order found. Some may not exist."""
        self.folders: dict[str, None] = {}
        """Folders that hold nothing but hooks, or that the hook protects."""
        self.runs_other_code = False
        """Whether it may run code that the agent can write."""
        self.relative = False
        """Whether it names a script by a relative path."""
        self._around, self._checks_work = surroundings, checks_work
        self._workspace = str(surroundings.workspace)
        self._plugin = plugin
        self._shell(command, cwd)

    def protect(self, entries: Sequence[str]) -> None:
        for entry in entries:
            path = os.path.normpath(os.path.join(self._workspace, os.path.expanduser(entry)))
            if os.path.isdir(path):
                self.folders[path] = None
            self.files |= dict.fromkeys(_files_in(path) if os.path.isdir(path) else [path])

    def _shell(self, text: str, cwd: str | None, script: str = "bash") -> None:
        # Read as it is started, since scripts find their neighbours by $0 and these variables.
        known = {"CLAUDE_PROJECT_DIR": self._workspace, "BASH_SOURCE": script, "PATH": os.defpath}
        known |= {"CLAUDE_PLUGIN_ROOT": self._plugin} if self._plugin else {}
        start = [f"{name}={shlex.quote(value)}" for name, value in known.items()]
        line = " ".join([*start, shlex.join(["bash", "-c", text, script]), '"$@"'])
        reading = read_line(line, folder=cwd or UNKNOWN, home=os.path.expanduser("~"), disk=Disk())
        self._other_code(bool(reading.fault) or bool(reading.commands[0].unread))
        for command in reading.commands[1:]:
            self._command(command, _plain(Word(command.folder)))

    def _command(self, command: ShellCommand, cwd: str | None) -> None:
        for variable, value in _assignments(command):
            self._other_code(self._leads_to_other_code(variable, _plain(value), cwd))
        if not command.words:
            return
        program, *arguments = map(_plain, command.words)
        self._other_code(bool(command.unread))
        if program is None:
            self._other_code()
            self._scripts_among(arguments, cwd)
        elif "/" in program and self._is_script(program, cwd):
            self._script(program, cwd, None)
        else:
            self._other_code(self._installed_by_the_agent(program, cwd))
            self._program(command, arguments, cwd)

    def _program(self, command: ShellCommand, arguments: list[str | None], cwd: str | None) -> None:
        name = command.program
        language = programs.language_of(name)
        if command.wraps and name not in programs.RUNNERS and not command.script:
            return  # What it starts follows in the reading.
        if language:
            stdin = _plain(command.stdin) if command.stdin else None
            self._interpreter(language, arguments, cwd, stdin)
        elif name in ("awk", "jq", "sed", "grep") and "-f" in arguments[:-1]:
            self._script(arguments[arguments.index("-f") + 1], cwd, "data")
        elif name not in programs.INERT and not (name == "git" and _only_asks_git(command)):
            self._scripts_among(arguments, cwd)
            self._other_code(self._checks_work or name in programs.RUNNERS)

    def _interpreter(
        self, language: str, arguments: list[str | None], cwd: str | None, stdin: str | None
    ) -> None:
        words = iter(arguments)
        for word in words:
            if word is None or not word.startswith(("-", "+")):
                return self._script(word, cwd, language)
            if re.fullmatch(r"-[a-zA-Z]*c" if language != "other" else "-[a-z]*[epr]", word):
                return self._text(next(words, None), language, cwd, None)
            if language == "python" and word.startswith("-m"):
                return self._module(word[2:] or next(words, None), cwd)
            if word == "-":
                break
            if re.fullmatch(r"-[a-z]*o|-[WX]", word):
                next(words, None)
        return self._text(stdin, language, cwd, None)

    def _module(self, name: str | None, cwd: str | None) -> None:
        if name is None or cwd is None:
            self._other_code()
        elif name != "json.tool":
            self._other_code(self._checks_work or name in programs.RUNNERS)
            self._text(f"import {name}.__main__", "python", cwd, None)

    def _scripts_among(self, arguments: list[str | None], cwd: str | None) -> None:
        """As in `uv run .claude/hooks/guard.py`."""
        for before, word in zip([None, *arguments], arguments, strict=False):
            path = _absolute(word, cwd)
            named = path and Path(path).suffix in programs.SCRIPT_SUFFIXES
            own = path and (self._hook_folder(path) or self._is_in_plugin(path))
            if named and (before in ("run", "--script") or own):
                self._script(word, cwd, None)

    def _is_script(self, program: str, cwd: str | None) -> bool:
        path = _absolute(program, cwd)
        name = os.path.basename(program)
        if path is None or programs.INSTALLED_FOLDERS.intersection(Path(path).parts):
            return path is None
        known = name in programs.RUNNERS | programs.INERT or programs.language_of(name)
        return not (known and not self._around.agent_writes(path)) and "\0" not in _read(path)

    def _leads_to_other_code(self, variable: str, value: str | None, cwd: str | None) -> bool:
        if variable != "PATH":
            return variable in programs.LOADING_VARIABLES
        folders = [_absolute(entry, cwd) for entry in value.split(":")] if value else [None]
        return any(folder is None or self._around.agent_writes(folder) for folder in folders)

    def _installed_by_the_agent(self, program: str, cwd: str | None) -> bool:
        path = _absolute(program, cwd) if "/" in program else shutil.which(program)
        return path is not None and self._around.agent_writes(os.path.abspath(path))

    def _script(self, word: str | None, cwd: str | None, language: str | None) -> None:
        path = _absolute(word, cwd)
        if word is None or path is None:
            return self._other_code()
        self.relative |= not os.path.isabs(word)
        if self._around.agent_writes(path):
            installed = programs.INSTALLED_FOLDERS.intersection(self._parts(path))
            # What is missing after a build step may be what that step makes.
            built = self.runs_other_code and not os.path.lexists(path)
            if installed or built or os.path.isdir(path):
                return self._other_code()
        if path in self.files:
            return None
        if len(self.files) >= MAX_FILES:
            raise HookFault(f"is made of more than {MAX_FILES} files")
        self.files[path] = None
        text = _read(path)
        self._text(text, language or _language(path, text), cwd, path)
        if folder := self._hook_folder(path):
            self.folders[folder] = None
        return None

    def _text(self, text: str | None, language: str, cwd: str | None, path: str | None) -> None:
        if text is not None and language == "shell":
            self._shell(text, cwd, path or "bash")
        # Other languages look for their modules beside the script, or else in the working folder.
        elif text is None or (folder := os.path.dirname(path) if path else cwd) is None:
            self._other_code()
        elif language == "python":
            real = os.path.dirname(os.path.realpath(path)) if path else folder
            self._python(text, cwd, path, real)
        elif language == "other":
            self._unparsed(text, cwd, path, folder)

    def _python(self, text: str, cwd: str | None, path: str | None, folder: str) -> None:
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            return self._other_code()
        among_the_work = folder == self._workspace or "sys.path" in text
        for dots, name in python_imports(tree):
            top = name.partition(".")[0]
            if not dots and top in sys.stdlib_module_names | programs.PYTHON_RUNNERS:
                self._other_code(top in programs.PYTHON_RUNNERS and "metadata" not in name)
                continue
            base = os.path.normpath(os.path.join(folder, *[".."] * (dots - 1)))
            roots = [base, *(self._hook_folders(path) if path else [])]
            if self._is_in_plugin(path):
                roots += [self._plugin, os.path.dirname(self._plugin)]
            elif not self._checks_work and "sys.path" in text:
                roots.append(self._workspace)
            modules = [file for root in roots for file in _module_files(root, name)]
            if self._checks_work and among_the_work and (folder == self._workspace or not modules):
                self._other_code()  # It imports the work that it checks.
                continue
            for module in modules:
                self._script(module, cwd, "python")
        for started in python_starts(tree):
            self._shell(started, cwd)
        return None

    def _unparsed(self, text: str, cwd: str | None, path: str | None, folder: str) -> None:
        packages = [name for name in _NODE_MODULE.findall(text) if not _NODE_OWN.fullmatch(name)]
        self._other_code(bool(_STARTS_PROGRAMS.search(text)))
        self._other_code(bool(packages) and self._around.agent_writes(folder))
        suffix = Path(path).suffix if path else ".js"
        for name in _QUOTED.findall(text):
            for file in (_absolute(name, folder), _absolute(name + suffix, folder)):
                if file and Path(file).suffix in programs.SCRIPT_SUFFIXES and os.path.isfile(file):
                    if self._checks_work and not within(file, self._hook_folder(file) or "\0"):
                        self._other_code(self._around.agent_writes(file))
                    else:
                        self._script(file, cwd, "other")

    def _is_in_plugin(self, path: str | None) -> bool:
        return bool(path and self._plugin and within(path, self._plugin))

    def _other_code(self, found: bool = True) -> None:
        self.runs_other_code |= found

    def _parts(self, path: str) -> tuple[str, ...]:
        inside = within(path, self._workspace)
        return Path(path).relative_to(self._workspace).parts if inside else Path(path).parts[-2:]

    def _hook_folders(self, path: str) -> list[str]:
        """The folders of hooks that hold `path`. `src/hooks` is usually a program's own code."""
        folders = [os.path.dirname(path)]
        if within(path, self._workspace):
            parts = self._parts(path)[:-1]
            folders = [os.path.join(self._workspace, *parts[: n + 1]) for n in range(len(parts))]
            folders = [] if "src" in parts else folders
        return [one for one in folders if re.fullmatch(r"(.*[._-])?hooks?", os.path.basename(one))]

    def _hook_folder(self, path: str) -> str | None:
        return next(iter(self._hook_folders(path)), None)

    def sealed(self) -> list[str]:
        """The scripts found, and the others in their folders, which the hook may also reach."""
        beside = (file for folder in self.folders for file in _files_in(folder))
        scripts = (file for file in beside if Path(file).suffix in programs.SCRIPT_SUFFIXES)
        return list(dict.fromkeys([*self.files, *scripts]))


def _plain(word: Word) -> str | None:
    return word.text if word.known and not word.pattern else None


def _absolute(path: str | None, cwd: str | None) -> str | None:
    if path is None or (cwd is None and not os.path.isabs(path)):
        return None
    return os.path.normpath(os.path.join(cwd or "/", path))


def _assignments(command: ShellCommand) -> Iterator[tuple[str, Word]]:
    yield from command.assignments.items()
    for word in command.arguments if command.program in programs.DECLARING else ():
        variable, is_set, value = word.text.partition("=")
        if is_set:
            yield variable, Word(value)


def _only_asks_git(command: ShellCommand) -> bool:
    options = parse_options(command.arguments, "-C", stop=0)
    plain = all(name in ("-C", "--no-pager") for name, _ in options.given)
    return plain and not programs.GIT_QUERIES.isdisjoint(options.texts[:1])


def _read(path: str) -> str:
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MAX_SCRIPT_BYTES)
    except OSError:
        pass  # The hook cannot read it either, and says so when it runs.
    return ""


def _language(path: str, text: str) -> str:
    if text.startswith("#!"):
        names = map(os.path.basename, text[2:].partition("\n")[0].split())
        if found := next(filter(None, map(programs.language_of, names)), None):
            return found
    return programs.SCRIPT_SUFFIXES.get(Path(path).suffix, "shell")


def _module_files(folder: str, name: str) -> Iterator[str]:
    for part in name.split("."):
        folder = os.path.join(folder, part)
        yield from filter(os.path.isfile, [f"{folder}.py", os.path.join(folder, "__init__.py")])


def _files_in(folder: str) -> list[str]:
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - programs.INSTALLED_FOLDERS - {"__pycache__", ".git"})
        found += (os.path.join(parent, name) for name in sorted(names))
        if len(found) > MAX_FILES:
            raise HookFault(f"protects {folder}, which holds more than {MAX_FILES} files")
    return found
