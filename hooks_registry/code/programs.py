"""What is known of the programs that command hooks start, and of their Python source."""

import ast
import re
import shlex
from collections.abc import Iterator

_STARTERS = re.compile(
    r"(.*\.)?(Popen|check_call|check_output|get(status)?output|create_subprocess_\w+)"
    r"|(subprocess\.|sp\.)?(run|call)|(os\.)?(system|popen|exec[lv]\w*|(posix_)?spawn\w*)"
)
_ANYTHING = '"$known_only_when_it_runs"'


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


DECLARING = _names("declare export local readonly typeset")

INERT = DECLARING | _names(
    """(( alias popd pushd trap unset
    . : [ [[ afplay awk base64 basename bc break cat cd chmod cmp column comm command continue cp
    curl cut date df diff dirname du echo egrep env exec exit expr false fgrep file find flock fold
    getopts grep gzip head hostname id jq kill ln logger ls mapfile md5sum mkdir mktemp mv nl
    notify-send osascript paplay paste pgrep printenv printf ps pwd read readarray readlink realpath
    return rev rg rm rmdir say sed seq set sha1sum sha256sum shasum shift shopt sleep sort stat tac
    tail tee terminal-notifier test touch tput tr true tty type umask uname uniq uptime uuidgen wait
    wc wget which whoami xargs xxd yes yq"""
)
"""Programs that treat files only as data, unless they wrap a command."""

RUNNERS = _names(
    """bazel bun bundle bunx cargo cmake composer ctest deno direnv docker dotnet eslint eval
    flake8 git go gradle hatch jest just make mix mocha mvn mypy ninja nose2 nox npm npx pdm phpunit
    pip pip3 pipenv pnpm poetry pre-commit prettier py.test pylint pytest rake rspec rubocop sbt
    swift task tox ts-node tsc tsx uv uvx vitest yarn"""
)
"""Programs that run code, plug-ins or commands which a project's files name."""

GIT_QUERIES = _names("branch rev-parse symbolic-ref")
"""Git subcommands that start none of the repository's filters, monitors or hooks."""

LOADING_VARIABLES = _names("BASH_ENV LD_PRELOAD NODE_PATH PERL5LIB PYTHONPATH RUBYLIB")
"""Variables that say where code is loaded from. PYTHONPATH also undoes the seal on imports."""

PYTHON_RUNNERS = _names("doctest importlib nox pytest runpy tox unittest")

SCRIPT_SUFFIXES = {
    **dict.fromkeys([".sh", ".bash", ".zsh"], "shell"),
    **dict.fromkeys([".js", ".cjs", ".mjs", ".ts", ".rb", ".pl", ".php", ".lua"], "other"),
    ".py": "python",
}

INSTALLED_FOLDERS = _names(".tox .venv node_modules venv")


def language_of(program: str) -> str | None:
    """The language that an interpreter reads."""
    if program in ("sh", "bash", "dash", "zsh", "ksh", "source", "."):
        return "shell"
    if re.fullmatch(r"(python|pypy)[\d.]*", program):
        return "python"
    return "other" if program in ("node", "nodejs", "ruby", "perl", "php", "lua") else None


def python_imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each module that may be imported, after the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, ".".join(filter(None, [node.module, alias.name]))


def python_starts(tree: ast.AST) -> Iterator[str]:
    """The commands that Python source starts, as shell text."""
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call) or (called := ast.unparse(node.func)) in defined:
            continue
        if called in ("exec", "eval", "__import__"):
            yield _ANYTHING
        elif _STARTERS.fullmatch(called):
            given = next(iter([*node.args, *(k.value for k in node.keywords)]), None)
            if isinstance(given, ast.List | ast.Tuple):
                words = map(_constant, given.elts)
                yield " ".join(_ANYTHING if word is None else shlex.quote(word) for word in words)
            else:
                yield (given and _constant(given)) or _ANYTHING


def _constant(node: ast.expr) -> str | None:
    if ast.unparse(node) == "sys.executable":
        return "python"
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
