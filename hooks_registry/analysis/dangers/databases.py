"""Commands that drop or empty a database: SQL, and the resets of migration tools."""

import re

from hooks_registry.analysis.dangers.actions import ANY, LATER, Action, ActionTable, Invocation
from hooks_registry.analysis.dangers.findings import Places
from hooks_registry.analysis.shell import ShellCommand

_STORE = "(db|databases?|schema(-tool)?|migrate|migrations?|ecto|ash|ash_postgres|keyspace)"
_EMPTY = (
    "(drop|reset|fresh|wipe|purge|nuke|truncate|clean|flush|destroy|recreate)([-_:]?(all|tables))?"
)
_RESET = (
    rf"(\S+[:.])?({_STORE}[ :._/-]{_EMPTY}(:\w+)?,?"
    r"|(db|migrate|migrations?)[ :.](refresh|rebuild)"
    r"|(drop|reset|wipe|nuke|recreate|flush)[ :_-]?(db|database|schema|tables))"
)
_UNDOES = r"(\S+[:.])?(down|downgrade|rollback|revert|undo|redo)"
_EMPTIES = re.compile(f"({_EMPTY}|{_UNDOES}[ :-](all|base|zero|99+)|migrate (first|0))( |$)")
_PRINTS_SQL = r"--sql|--dump-sql|--dump|--script|--print"
_ALL = r"--all|-a|--?(to|target|limit|version|t)(-version)?[ =]0|VERSION=0"
_ACCEPTS_LOSS = (
    r"--((accept|allow)-(data-?loss|destructive\S*)|force-reset"
    r"|(drop|reset|recreate|wipe)-?(db|database|schema|tables|first)|(revert|rollback)-all)"
    r"(?!=false)"
)

_TOOLS = ActionTable(
    {ANY: Action(rf"(\S+ ){{0,2}}{_RESET}", unless=_PRINTS_SQL)},
    {ANY: Action(rf"(\S+ )?(\S+:)?{_STORE}[ :.]{_UNDOES}", needs=_ALL, unless=_PRINTS_SQL)},
    {ANY: Action(rf"(\S+ )?(\S+:)?{_STORE}[ :.]{_UNDOES}[ :](all|base|zero|0)", "", _PRINTS_SQL)},
    {ANY: Action(".+", needs=_ACCEPTS_LOSS, unless=_PRINTS_SQL)},
    {
        "dropdb": ".*",
        "mysqladmin mariadb-admin": f"{LATER}drop",
        "redis-cli valkey-cli keydb-cli": f"{LATER}(?i:flush(all|db))",
        "pg_restore": Action(
            ".*", needs="-[1COavx]*c[a-zA-Z]*|--clean", unless="-l|--list|-f|--file"
        ),
        "mongorestore mongoimport": Action(".*", needs="--drop"),
        "heroku": "pg:reset",
        # JavaScript
        "prisma": Action("db push", needs="--force-reset|--accept-data-loss"),
        "drizzle-kit": Action(r"push(:\w+)?", needs="--force"),
        "sequelize sequelize-cli": "db:(drop|(migrate|seed):undo:all)",
        "knex": Action("migrate:rollback", needs="--all"),
        "db-migrate graphile-migrate": r"reset(:\w+)?",
        "ace": r"migration:(reset|fresh|refresh)",
        "convex": Action("import", needs="--replace(-all)?"),
        # Python
        "manage.py django-admin django": Action(
            r"flush|reset_db|reset_schema|migrate \S+ zero", unless="--plan|--check|--fake"
        ),
        "alembic": Action(rf"{LATER}downgrade (\S+@)?base", unless="--sql"),
        "flask quart airflow": Action(rf"{_RESET}|db downgrade base", unless="--sql"),
        "aerich": Action("downgrade", needs="(-v|--version)[ =]0"),
        "yoyo": Action("rollback|reapply", needs="--all|-a"),
        "bench": f"{LATER}(reinstall|drop-site)",
        "piccolo": r"migrations backwards (all|\S+ all)",
        # Ruby and PHP
        "rails rake": rf"{LATER}db:(drop|reset|purge|truncate_all|migrate:reset|seed:replant"
        r"|(schema|structure):load)(:\w+)?",
        "console symfony": Action(
            r"(console )?(d(octrine)?:(f(ixtures)?:l(oad)?|[ds]:d|m(igrations)?:m(igrate)? "
            r"(first|0)))",
            unless="--append|--dump-sql",
        ),
        "sequel": Action(".*", needs="-M ?0"),
        "phinx": Action("rollback", needs="(-t|--target|-d|--date)[ =]?0"),
        "yii": "migrate/(fresh|(down|redo) all)",
        "drush": "sql[:-](drop|create)|site[:-]install|si",
        "wp": "site empty",
        # The JVM, .NET, Go and Rust
        "flyway": f"{LATER}clean",
        "liquibase": f"{LATER}(?i:drop-?all)",
        "mvn mvnw gradle gradlew sbt": (
            rf"{LATER}(\S*:)?(?i:flyway[:/]?clean|(liquibase:?)?dropAll)"
        ),
        "dotnet dotnet-ef": "(ef )?database (drop|update 0)|(fm )?rollback all",
        "migrate": rf"{LATER}(drop|down$)",
        "goose": f"{LATER}(reset|down-to 0)",
        "skeema": Action("push", needs="--allow-unsafe"),
        "cargo": Action(f"run {LATER}(fresh|refresh|reset)$", needs=r"\S*migrat\S*"),
        "tern": Action("migrate", needs="(-d|--destination)[ =]0"),
        "dbmate geni": f"{LATER}drop",
        "sqitch": Action("revert|rebase", unless="--to|--to-change|--onto|@\\S+"),
        "soda pop buffalo": "(pop )?(drop|reset)",
        "diesel": Action(f"{LATER}migration (revert|redo)", needs="--all|-a"),
        "hasura": Action("migrate apply", needs="--down[ =]all"),
        "gel edgedb": "(branch|database) (wipe|drop)",
        "supabase": "db reset",
    },
    {
        "rails rake": Action(f"{LATER}db:migrate", needs="VERSION=0"),
        "mix": Action(rf"{LATER}ecto\.rollback", needs="--all"),
        "ace": Action("migration:rollback", needs="--batch[ =]0"),
    },
    but="dbt",
)

_CLIENTS = re.compile(
    r"psql|pgcli|mysql|mycli|mysqlsh|mariadb|sqlite3|litecli|duckdb|mongo|mongosh|sqlcmd|cqlsh|usql"
    r"|clickhouse(-client)?|cockroach|snowsql|sqlplus|trino|beeline|spark-sql|influx|turso|bq"
    r"|wrangler|prisma|wp"
)
_TAKES_SQL = re.compile(r"(\S+ ){0,2}(\S+[:-])?(query|sql|psql|dbshell|dbconsole|execute)( |$)")
# SQL is searched without its strings, then without comments too: either can hide the other.
_SQL_TEXT = (
    re.compile(r"'[^']*'"),
    re.compile(r"'[^']*'|(--\s|(?<=[\s;])--|(?m:^[ \t]*(#|//))).*|/\*(?s:.*?)(\*/|\Z)"),
)
_OPENS_ANOTHER = re.compile(r"\battach\b|\.open\b", re.IGNORECASE)
_DROPPING = re.compile(
    r"\b(drop\s+(database|schema|table|keyspace)\b|truncate\s+[\w\"]|dropDatabase\(|drop\(\)"
    r"|deleteMany\(\s*\{\s*\}\s*\)|(?<!explain )(?<!query plan )delete\s+from\s+[\w.\"]+\s*(;|$))",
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


def _undoes_everything(call: Invocation) -> bool:
    """As `sql-migrate down -limit=0` does, or a project's own `node migrate.js down --to 0`."""
    name = f"{call.program} {call.command.script or ''}"
    if not re.search("migrat|umzug|postgrator", name) or call.command.wraps:
        return False
    return bool(re.match(rf"{_UNDOES} (\S+ ){{0,8}}({_ALL})( |$)", call.arguments))


def drops(call: Invocation, places: Places) -> bool:
    command = call.command
    takes_sql = _CLIENTS.fullmatch(command.program) or _TAKES_SQL.match(call.subcommands)
    if takes_sql and not _opens_a_scratch_database(command, places):
        texts = [w.text.removeprefix("-e") for w in (*command.arguments, command.stdin) if w]
        if any(_DROPPING.search(idle.sub(" ", text)) for text in texts for idle in _SQL_TEXT):
            return True
    is_a_migrator = "migrat" in call.program and _EMPTIES.match(call.subcommands)
    return bool(is_a_migrator or _undoes_everything(call)) or _TOOLS.lists(call, even_if_vague=True)
