"""Reads a command hook for the scripts that it is made of, and for signs of other code."""

import ast
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from hooks_registry.code import programs
from hooks_registry.code.starts import ShellText, Start, absolute, python_imports, python_starts
from hooks_registry.kind import Surroundings
from hooks_registry.links import HookFault
from hooks_registry.scope import within
from hooks_registry.shell.options import parse_options
from hooks_registry.shell.reading import Word

MAX_FILES = 500
_MAX_SCRIPT_BYTES = 2**20
_QUOTED = re.compile(r"""["']([\w./@:-]+)["']""")
_NODE_MODULE = re.compile(r"""(?:require\(|from |import\(?) *["']([\w@][^"']*)""")
_NODE_OWN = re.compile(r"node:.*|(crypto|fs|https?|os|path|process|readline|url|util)(/.*)?")
_STARTS_PROGRAMS = re.compile(r"child_process|\b(system|spawn|popen|shell_exec|Open3)\b")


class Survey:
    """`checks_work` is for events that follow the agent's work, when hooks tend to run it."""

    def __init__(
        self, command: str, protect: Sequence[str], surroundings: Surroundings, *, checks_work: bool
    ) -> None:
        self.files: dict[str, None] = {}
        """The hook's scripts, in the order found. Some may not exist."""
        self.folders: dict[str, None] = {}
        """Folders that hold nothing but hooks, or that the hook protects."""
        self.runs_other_code = False
        """Whether it may run code that the agent can write."""
        self.relative = False
        """Whether it finds a script by the working folder."""
        self._around, self._checks_work = surroundings, checks_work
        self._workspace = str(surroundings.workspace)
        self._shell(command, self._workspace, script="bash")
        for entry in protect:
            path = os.path.normpath(os.path.join(self._workspace, os.path.expanduser(entry)))
            if os.path.isdir(path):
                self.folders[path] = None
            self.files |= dict.fromkeys(_files_in(path) if os.path.isdir(path) else [path])

    def _shell(self, text: str, cwd: str | None, script: str) -> None:
        known = {"CLAUDE_PROJECT_DIR": self._workspace, "HOME": os.path.expanduser("~")}
        known |= {"0": script, "BASH_SOURCE": script, "PWD": ".", "PATH": os.defpath}
        for start in ShellText(known, cwd).starts(text):
            self._start(start)

    def _start(self, start: Start) -> None:
        program, *arguments = start.words or [None]
        name = os.path.basename(program or "")
        if start.assigned:
            self._other_code(self._leads_to_other_code(*start.assigned, start.cwd))
        elif program is None:
            self._other_code()
            self._scripts_among(arguments, start.cwd)
        elif "/" in program and self._is_script(program, start.cwd):
            self._script(program, start.cwd, None)
        else:
            self._other_code(self._installed_by_the_agent(program, start.cwd))
            self._program(name, arguments, start)

    def _program(self, name: str, arguments: list[str | None], start: Start) -> None:
        if language := programs.language_of(name):
            self._interpreter(language, arguments, start)
        elif name not in programs.RUNNERS and (wrapped := list(start.wrapped())):
            for one in wrapped:
                self._start(one)
        elif name == "trap" and arguments and arguments[0] not in (None, "-"):
            self._shell(arguments[0] or "", start.cwd, script="bash")
        elif name in ("awk", "jq", "sed", "grep") and "-f" in arguments[:-1]:
            self._script(arguments[arguments.index("-f") + 1], start.cwd, "data")
        elif name == "git" and _only_asks_git(arguments):
            pass
        elif name not in programs.INERT and name != "trap":
            self._scripts_among(arguments, start.cwd)
            self._other_code(self._checks_work or name in programs.RUNNERS)

    def _interpreter(self, language: str, arguments: list[str | None], start: Start) -> None:
        words = iter(arguments)
        for word in words:
            if word is None or not word.startswith(("-", "+")):
                return self._script(word, start.cwd, language)
            if re.fullmatch(r"-[a-zA-Z]*c" if language != "other" else "-[a-z]*[epr]", word):
                return self._text(next(words, None), language, start.cwd, None)
            if language == "python" and word.startswith("-m"):
                return self._module(word[2:] or next(words, None), start.cwd)
            if word == "-":
                break
            if re.fullmatch(r"-[a-z]*o|-[WX]", word):
                next(words, None)
        return self._text(start.heredoc, language, start.cwd, None)

    def _module(self, name: str | None, cwd: str | None) -> None:
        if name is None or cwd is None:
            self._other_code()
        elif name != "json.tool":
            self._other_code(self._checks_work or name in programs.RUNNERS)
            self._text(f"import {name}.__main__", "python", cwd, None)

    def _scripts_among(self, arguments: list[str | None], cwd: str | None) -> None:
        """As in `uv run .claude/hooks/guard.py`."""
        for before, word in zip([None, *arguments], arguments, strict=False):
            path = absolute(word, cwd)
            named = path and Path(path).suffix in programs.SCRIPT_SUFFIXES
            if path and named and (before in ("run", "--script") or self._hook_folder(path)):
                self._script(word, cwd, None)

    def _is_script(self, program: str, cwd: str | None) -> bool:
        path = absolute(program, cwd)
        name = os.path.basename(program)
        if path is None or programs.INSTALLED_FOLDERS.intersection(Path(path).parts):
            return path is None
        known = name in programs.RUNNERS | programs.INERT or programs.language_of(name)
        return not (known and not self._around.agent_writes(path)) and "\0" not in _read(path)

    def _leads_to_other_code(self, variable: str, value: str | None, cwd: str | None) -> bool:
        if variable != "PATH":
            return variable in programs.LOADING_VARIABLES
        folders = [absolute(entry, cwd) for entry in value.split(":")] if value else [None]
        return any(folder is None or self._around.agent_writes(folder) for folder in folders)

    def _installed_by_the_agent(self, program: str, cwd: str | None) -> bool:
        path = absolute(program, cwd) if "/" in program else shutil.which(program)
        return path is not None and self._around.agent_writes(os.path.abspath(path))

    def _script(self, word: str | None, cwd: str | None, language: str | None) -> None:
        path = absolute(word, cwd)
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
        if (folder := self._hook_folder(path)) and folder not in self.folders:
            self.folders[folder] = None
        return None

    def _text(self, text: str | None, language: str, cwd: str | None, path: str | None) -> None:
        if text is None:
            self._other_code()
        elif language == "shell":
            self._shell(text, cwd, path or "bash")
        elif language == "python":
            self._python(text, cwd, path)
        elif language == "other":
            self._unparsed(text, cwd, path)

    def _python(self, text: str, cwd: str | None, path: str | None) -> None:
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            return self._other_code()
        folder = os.path.dirname(os.path.realpath(path)) if path else cwd or self._workspace
        among_the_work = folder == self._workspace or "sys.path" in text
        for dots, name in python_imports(tree):
            top = name.partition(".")[0]
            if not dots and top in sys.stdlib_module_names | programs.PYTHON_RUNNERS:
                self._other_code(top in programs.PYTHON_RUNNERS and "metadata" not in name)
                continue
            base = os.path.normpath(os.path.join(folder, *[".."] * (dots - 1)))
            roots = [base, *(self._hook_folders(path) if path else [])]
            if not self._checks_work and "sys.path" in text:
                roots.append(self._workspace)
            modules = [file for root in roots for file in _module_files(root, name)]
            if self._checks_work and among_the_work and (folder == self._workspace or not modules):
                self._other_code()  # It imports the work that it checks.
                continue
            for module in modules:
                self.relative |= path is None
                self._script(module, cwd, "python")
        for started in python_starts(tree):
            if isinstance(started, str):
                self._shell(started, cwd, script="bash")
            else:
                self._start(Start(started, cwd))
        return None

    def _unparsed(self, text: str, cwd: str | None, path: str | None) -> None:
        folder = os.path.dirname(path) if path else cwd or self._workspace
        packages = [name for name in _NODE_MODULE.findall(text) if not _NODE_OWN.fullmatch(name)]
        self._other_code(bool(_STARTS_PROGRAMS.search(text)))
        self._other_code(bool(packages) and self._around.agent_writes(folder))
        suffix = Path(path).suffix if path else ".js"
        for name in _QUOTED.findall(text):
            for file in (absolute(name, folder), absolute(name + suffix, folder)):
                if file and Path(file).suffix in programs.SCRIPT_SUFFIXES and os.path.isfile(file):
                    if self._checks_work and not within(file, self._hook_folder(file) or "\0"):
                        self._other_code(self._around.agent_writes(file))
                    else:
                        self._script(file, cwd, "other")

    def _other_code(self, found: bool = True) -> None:
        self.runs_other_code |= found

    def _parts(self, path: str) -> tuple[str, ...]:
        inside = within(path, self._workspace)
        return Path(path).relative_to(self._workspace).parts if inside else Path(path).parts[-2:]

    def _hook_folders(self, path: str) -> list[str]:
        """Those that hold `path`. `src/hooks` is none: many programs keep their own code there."""
        folders = [os.path.dirname(path)]
        if within(path, self._workspace):
            parts = self._parts(path)[:-1]
            folders = [os.path.join(self._workspace, *parts[: n + 1]) for n in range(len(parts))]
            folders = [] if "src" in parts else folders
        return [one for one in folders if re.fullmatch(r"(.*[._-])?hooks?", os.path.basename(one))]

    def _hook_folder(self, path: str) -> str | None:
        return next(iter(self._hook_folders(path)), None)

    def sealed(self) -> list[str]:
        """With the other scripts in its folders, which it may reach in ways that were not read."""
        beside = (file for folder in self.folders for file in _files_in(folder))
        scripts = (file for file in beside if Path(file).suffix in programs.SCRIPT_SUFFIXES)
        return list(dict.fromkeys([*self.files, *scripts]))


def _only_asks_git(arguments: list[str | None]) -> bool:
    options = parse_options([Word(word or "") for word in arguments], "-C", stop=0)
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
