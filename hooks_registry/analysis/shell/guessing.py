"""The commands that a program may start from its arguments, when no table says that it does.

`pnpm prisma migrate reset` and `anything --flag git reset --hard` are both caught this way. A guess
is only ever a reason to hold a call, and only if it is plainly dangerous.
"""

import re
from collections.abc import Iterator, Sequence

from hooks_registry.analysis.shell.arguments import parse_options
from hooks_registry.analysis.shell.containers import ENGINES, in_a_new_container
from hooks_registry.analysis.shell.interpreters import SHELLS, language_of
from hooks_registry.analysis.shell.reading import ShellCommand, Word
from hooks_registry.analysis.shell.wrapped_commands import SH, WrappedCommand


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STARTS_NOTHING = _names(
    "echo printf print man info help tldr cheat whatis apropos which type whereis where hash "
    "command history alias unalias complete compgen export unset local declare readonly read set "
    "shift test [ [[ : true false cd pushd popd exit return break continue wait sleep seq expr "
    "grep egrep fgrep zgrep rg ag ack sed awk gawk mawk jq yq tr cut sort uniq wc head tail cat "
    "bat less more tee diff cmp ls tree stat file du df find fd locate mkdir rmdir touch rm cp mv "
    "ln chmod chown tar zip unzip rsync scp basename dirname realpath readlink ps pgrep pkill kill "
    "killall pidof lsof date logger wall say espeak notify-send cowsay figlet banner mail vi vim "
    "nvim nano emacs code curl wget git gh glab hg svn make just task pytest jest vitest mocha "
    "rspec ruff black mypy eslint prettier tsc shellcheck pygmentize gcc cc clang psql mysql "
    "mariadb sqlite3 duckdb mongosh redis-cli valkey-cli claude codex gemini aider llm sgpt ollama "
    "apt apt-get apt-cache dpkg dnf yum apk pacman rpm pip pip3 systemctl service journalctl"
)
_HAS_OWN_ACTIONS = _names(
    "npm cargo go gem brew uv poetry conda mamba docker podman nerdctl kubectl oc helm aws gcloud "
    "gsutil az terraform tofu vagrant heroku fly flyctl rclone mc s3cmd hdfs hadoop dvc tox nox"
)
"""Their words are subcommands, as in `docker rm`, up to one of `_RUNNING`."""
_RUNNING = _names("run exec x dlx ssh shell tool debug execute-command local:run")
_PACKAGE_RUNNERS = ("pnpm", "yarn", "bun")
_NAMING = _names(
    "add install i uninstall remove update upgrade search show view list why explain describe "
    "link download docs doc new create generate g gen scaffold completion completions "
    "commit note ask"
)
"""After one of these come names or prose."""
_ALSO_ACTIONS = _names(
    "rm mv cp ln unlink trash truncate shred touch tee chmod chown chgrp find halt reboot shutdown "
    "poweroff source . at batch watch script time env exec eval trap su"
)
"""Programs whose names other programs use for subcommands of their own."""
_PLAIN_WORDS = _names("test local true false info file service task code go stat")
"""Programs whose names are also common names of a profile, a group or a setting."""
_TAKES_SHELL_TEXT = _names(
    "concurrently conc hyperfine entr watchexec nodemon onchange chokidar reflex pueue tmux screen "
    "mispipe pee cross-env-shell start-server-and-test autossh mosh pssh pdsh sem rush lerna"
)
_TEXT_OPTION = re.compile(r"-[cCx]|--?((\w+-)?commands?|cmd|exec|execute|run|shell)")
_NAMES_A_LANGUAGE = re.compile(
    r"-(l\w?|[efpstx])|--?(as|from|to|\S*(lang|syntax|shell|type|format|parser|lexer|mode|ext)\S*)"
)
_EXECUTES = re.compile(r"exec(-\w+)?|for-?each")
_PROGRAM = re.compile(
    r"(\S*/s?bin/|\S*/\.bin/|\./|npm:|\w+#|(@|[\w.-]+\.\w+/)[\w./-]*/)?"
    r"(?P<name>[A-Za-z][\w+-]*(\.(py|phar|[\d.]+|ext\d|xfs|vfat|btrfs))?)(\.[cm]?js)?(@[^/\s]+)?"
)
_PACKAGE_OF = {"@changesets/cli": "changeset", "aws-cdk": "cdk", "awscli": "aws"}
_PACKAGE_ENDING = re.compile(r"(?<!redis)(?<!valkey)-(cli|tools)$")
_PLUGIN = re.compile(r"(git|dotnet|kubectl)-(.+)")
_PHP_SCRIPTS = {"artisan": "artisan", "console": "bin/console"}
_IN_A_PACKAGE = re.compile(r"node_modules/((@[\w.-]+/)?\w[\w.-]*)/")
_MAX_WORDS = 60
_MAX_GUESSES = 8


def guesses(command: ShellCommand) -> Iterator[WrappedCommand]:
    program, words = command.program, command.arguments
    if program in _STARTS_NOTHING or program in SHELLS:
        return
    if (usual := _program(program)) and usual != program:
        yield WrappedCommand([Word(usual), *words], vague=True)
    elif command.words[0].text in _PACKAGE_OF:
        yield WrappedCommand([Word(_PACKAGE_OF[command.words[0].text]), *words])
    if plugin := _PLUGIN.fullmatch(program):
        yield WrappedCommand([Word(plugin[1]), Word(plugin[2]), *words])
    if words[1:] and words[0].text == "--":
        # A package runner drops it, as in `npm exec prisma -- migrate reset`.
        yield WrappedCommand([command.words[0], *words[1:]], vague=command.vague)
    if language_of(program) and program not in ("bun", "deno"):
        yield from _by_an_interpreter(command)
        return
    if program in ENGINES:
        yield from in_a_new_container(command)
        return
    if program in _HAS_OWN_ACTIONS:
        start = next((at for at, word in enumerate(words[:8]) if word.text in _RUNNING), None)
        if start is None or (program == "cargo" and words[start].text == "run"):
            return
        words = words[start:]
        if program == "go" and words[0].text == "run":
            yield from _go_package(words[1:])
            return
    remote = program in ("kubectl", "oc", "heroku", "fly", "flyctl", "vagrant", "gcloud", "aws")
    yield from (guess._replace(remote=remote) for guess in _among(command, words))


def after_an_option(wrapper: ShellCommand, started: WrappedCommand) -> Iterator[WrappedCommand]:
    """What the wrapper starts if the supposed program is the value of an unlisted option.

    In `pixi run -e test twine upload`, `test` is no program. Most such values are unlisted
    programs to the reader, and `guesses` looks past those anyway.
    """
    first, *rest = started.words
    name = first.text.rpartition("/")[2]
    is_ambiguous = name in _PLAIN_WORDS or language_of(name) or name in SHELLS
    before = wrapper.words[: -len(started.words)]
    follows_an_option = before and re.fullmatch(r"--?\w[\w-]*", before[-1].text)
    if rest and follows_an_option and is_ambiguous and _program(rest[0].text):
        yield started._replace(words=rest, guesses_on=True)


def _by_an_interpreter(command: ShellCommand) -> Iterator[WrappedCommand]:
    """A module or an installed script is the program of its name. Other scripts get arguments."""
    words = list(command.arguments)
    texts = [word.text for word in words]
    if command.script:
        path, rest = command.script.text, words[words.index(command.script) + 1 :]
        package = _IN_A_PACKAGE.search(path)
        if name := _program(package[1] if package else path if "bin/" in path else ""):
            yield WrappedCommand([Word(name), *rest])
    elif "-m" in texts[:-1] and command.code is None:
        yield WrappedCommand(words[texts.index("-m") + 1 :], guesses_on=True, vague=True)


def _go_package(words: Sequence[Word]) -> Iterator[WrappedCommand]:
    """`go run` starts a program named as its package, and gives it the other words."""
    package, *rest = parse_options(words, "-tags -ldflags -mod", stop=0).operands or [Word("")]
    if name := _program(re.sub(r"/v\d+(?=@|$)", "", package.text)):
        yield WrappedCommand([Word(name), *rest], vague="@" not in package.text)


def _among(command: ShellCommand, words: Sequence[Word]) -> Iterator[WrappedCommand]:
    left, before, runs = _MAX_GUESSES, "", False
    for place, word in enumerate(words[:_MAX_WORDS]):
        text, rest = word.text, words[place + 1 :]
        option, _, value = text.partition("=") if text[:1] == "-" else (before, "", text)
        is_value = before[:1] == "-" and before != "--" and "=" not in before
        after_a_switch = before[:1] == "-" and not _NAMES_A_LANGUAGE.fullmatch(before)
        before = text
        if " " in value:
            takes_text = command.program in _TAKES_SHELL_TEXT or option in (*_RUNNING, "--")
            is_operand = not is_value and text[:1] != "-"
            if takes_text or (runs and is_operand) or _TEXT_OPTION.fullmatch(option):
                yield WrappedCommand([*SH, word.part(value)])
        elif _EXECUTES.fullmatch(text):
            runs = True
        elif script := _PHP_SCRIPTS.get(text.rpartition("/")[2]):
            yield WrappedCommand([Word("php"), Word(script), *rest])
        elif text in _NAMING and not is_value:
            return
        elif name := _program(text):
            rest = rest[1:] if rest and rest[0].text == "--" and name not in _ALSO_ACTIONS else rest
            ends = name in _STARTS_NOTHING or name in _HAS_OWN_ACTIONS or bool(language_of(name))
            reads_code = name in SHELLS or language_of(name)
            is_fed = reads_code and command.stdin and (not place or after_a_switch)
            if is_fed or _reads_as_a_command(command, name, rest, option):
                left -= 1
                goes_on = ends or bool(_PLUGIN.fullmatch(name))
                is_placed = option in ("--", "exec", "dlx") or command.program in _PACKAGE_RUNNERS
                vague = not (is_placed or language_of(name))
                yield WrappedCommand([Word(name), *rest], guesses_on=goes_on, vague=vague)
            if not left or (ends and name not in _PLAIN_WORDS and not _is_a_setting(words, place)):
                return


def _is_a_setting(words: Sequence[Word], place: int) -> bool:
    """Whether a program's name only picks a tool, as in `mise exec node -- …` or `-p git -c …`."""
    after = [word.text for word in words[place + 1 : place + 6]]
    is_value = place and words[place - 1].text[:1] == "-" and words[place - 1].text != "--"
    if words[place].text in _HAS_OWN_ACTIONS and after and after[0] in {*_HAS_OWN_ACTIONS, "git"}:
        return True  # A profile named for a service, as in `envchain aws terraform …`.
    return bool(is_value) or "--" in after or "--command" in after or "#" in words[place].text


def _program(text: str) -> str:
    """The program that a word may name, by a path or as a package. Empty if it names none."""
    text = _PACKAGE_OF.get(re.sub(r"(?<=.)@[^/]*$", "", text), text)
    found = _PROGRAM.fullmatch(text) if len(text) < 200 else None
    return _PACKAGE_ENDING.sub("", found["name"]) if found else ""


def _reads_as_a_command(by: ShellCommand, name: str, rest: Sequence[Word], before: str) -> bool:
    if name not in _ALSO_ACTIONS:
        return bool(rest)
    if before in ("--", "exec"):
        return True
    if by.program in _PACKAGE_RUNNERS and name in ("rm", "unlink"):
        return False
    options = parse_options(rest)
    if any(".git/" in text for text in options.texts):
        return True
    if name in ("cp", "mv") and not before and not any(text[:1] == "/" for text in options.texts):
        return len(options.operands) > 1
    far = (word for word in options.operands if word.text.startswith(("/", "../")))
    return options.has("-r -R --recursive -c") or any(
        word.pattern or by.disk.exists(by.normal_path(word)) for word in far
    )
