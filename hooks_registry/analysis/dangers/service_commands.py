"""Commands that publish, tear down infrastructure or drop databases. A person is asked first."""

import re
from collections.abc import Iterator

from hooks_registry.analysis.dangers.findings import Danger, Places
from hooks_registry.analysis.shell import ShellCommand, parse_options
from hooks_registry.analysis.shell.arguments import from_the_action

_VALUED = (
    "-n -f -p -m -w -C --namespace --context --kubeconfig --file --profile --region --project"
    " --filter --workspace --prefix --registry --app --endpoint-url --output"
)
_CONFIRM = "Go ahead only if the user asked for it."
_PUBLISHES = Danger("publishing", "publishes a package or release", _CONFIRM, asks=True)
_TEARS_DOWN = Danger("infrastructure", "tears down infrastructure", _CONFIRM, asks=True)
_DROPS = Danger("databases", "drops or empties a database", _CONFIRM, asks=True)

# By programs, a pattern for the start of their operands.
_TABLE = {
    _PUBLISHES: {
        "npm pnpm yarn bun lerna changeset": "(npm )?(un)?publish|deprecate",
        "cargo poetry uv hatch flit pdm vsce deno maturin": "publish|yank",
        "twine": "upload",
        "gem docker podman helm nuget dotnet": "(image |nuget )?push|yank",
        "gh": "release (create|upload|delete)",
        "mvn gradle gradlew": r"(\S+ )*(deploy|publish)",
    },
    _TEARS_DOWN: {
        "terraform tofu terragrunt pulumi cdk": "(run-all )?destroy|state rm|stack rm|down",
        "kubectl oc eksctl": "delete|drain",
        "helm": "uninstall|delete",
        "aws": r"s3 (rm|rb)|\S+ (delete|terminate)-\S+",
        "gcloud az doctl gsutil": r"(\S+ )*(delete|rm|rb)",
        "fly flyctl heroku vagrant": "(apps[ :])?destroy",
        "serverless sls": "remove",
        "gh": "repo delete",
        "docker podman": "system prune|volume (rm|prune)",
    },
    _DROPS: {
        "dropdb": ".*",
        "mysqladmin": r"(\S+ )*drop",
        "redis-cli valkey-cli": r"(\S+ )*(?i:flush(all|db))",
        "rails rake": "db:(drop|reset|purge)",
        "prisma": "migrate reset",
        "manage.py django-admin python python3": r"(\S*manage.py )?(flush|reset_db)",
        "php": "artisan (migrate:fresh|db:wipe)",
        "heroku": "pg:reset",
    },
}
_RULES: dict[str, list[tuple[re.Pattern[str], Danger]]] = {}
for _finding, _rows in _TABLE.items():
    for _programs, _pattern in _rows.items():
        for _program in _programs.split():
            _RULES.setdefault(_program, []).append((re.compile(f"({_pattern})( |$)"), _finding))

_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongo", "mongosh", "sqlcmd", "cqlsh")
# SQL is searched without its strings, then without comments too: either can hide the other.
_SQL_TEXT = (
    re.compile(r"'[^']*'"),
    re.compile(r"'[^']*'|(--\s|(?<=[\s;])--|(?m:^[ \t]*(#|//))).*|/\*(?s:.*?)(\*/|\Z)"),
)
_OPENS_ANOTHER = re.compile(r"\battach\b|\.open\b", re.IGNORECASE)
_DROPPING = re.compile(
    r"\b(drop\s+(database|schema|table|keyspace)\b|truncate\s+[\w\"]|dropDatabase\(|drop\(\)"
    r"|delete\s+from\s+[\w.\"]+\s*(;|$))",
    re.IGNORECASE,
)


def _opens_a_scratch_database(command: ShellCommand, places: Places) -> bool:
    """Whether its database is in memory or in a temporary file, which `rm` may delete anyway."""
    if command.program not in ("sqlite3", "duckdb"):
        return False
    texts = [word.text for word in (*command.arguments, command.stdin) if word]
    if any(_OPENS_ANOTHER.search(text) for text in texts):
        return False
    return any(
        word.text == ":memory:" or places.of(command, word, follow=True) == {"temporary"}
        for word in command.arguments[:1]
        if not word.text.startswith(("-", "file:", "md:"))
    )


def findings(command: ShellCommand, places: Places) -> Iterator[Danger]:
    program, words = command.program, command.arguments
    if program in ("python", "python3") and [w.text for w in words[:2]] == ["-m", "twine"]:
        program, words = "twine", words[2:]
    if program in _CLIENTS and not _opens_a_scratch_database(command, places):
        texts = [word.text.removeprefix("-e") for word in (*words, command.stdin) if word]
        if any(_DROPPING.search(idle.sub(" ", text)) for text in texts for idle in _SQL_TEXT):
            yield _DROPS
    if program not in _RULES and program != "docker-compose":
        return
    options, texts = parse_options(words, _VALUED), [word.text for word in words]
    if any(re.fullmatch("--dry-?run(=(client|server|true))?", text) for text in texts):
        return
    readings = [
        options,
        *(parse_options(rest, _VALUED) for rest in from_the_action(command, _VALUED)),
    ]
    for rule, finding in _RULES.get(program, []):
        if any(rule.match(" ".join(reading.texts)) for reading in readings):
            yield finding
    if "apply" in texts and "-destroy" in texts:
        yield _TEARS_DOWN
    if program.startswith("docker") and "down" in texts and options.has("-v --volumes"):
        yield _TEARS_DOWN
