"""Where an installation keeps its state. Importable without Django."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

import platformdirs

# The smallest limit among supported systems is macOS's, 104 bytes with the terminator.
LONGEST_SOCKET_PATH = 100


class SetupError(Exception):
    """Something on this machine needs mending. The message is one line that says how."""


def variable(name: str) -> str:
    """An environment variable; blank counts as unset."""
    return os.environ.get(name, "").strip()


def days(name: str) -> timedelta | None:
    if not (text := variable(name)):
        return None
    if not re.fullmatch(r"[0-9]{1,5}", text) or not int(text):
        raise SetupError(f"{name} must be a number of days from 1 to 99999, or unset to keep all.")
    return timedelta(days=int(text))


def data_dir() -> Path:
    chosen = variable("HOOKBOARD_DATA_DIR") or platformdirs.user_data_dir("hookboard")
    return Path(chosen).expanduser().resolve()


def config_dir() -> Path:
    """The person's logins and consents. No agent may read or write here."""
    return Path(platformdirs.user_config_dir("hookboard")).resolve()


def make_private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Under /tmp, someone else could have put a folder or a link there first.
    if folder.lstat().st_uid != os.geteuid() and folder.parent.stat().st_mode & 0o002:
        raise PermissionError(0, "it belongs to another user", str(folder))
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def make_data_dir() -> Path:
    try:
        return make_private_folder(data_dir())
    except OSError as error:
        raise SetupError(
            f"Cannot use the data folder {data_dir()} ({error.strerror}). "
            "Set HOOKBOARD_DATA_DIR to a folder of your own."
        ) from error


def stored_key(file: Path, generate: Callable[[], str]) -> str:
    """The key in `file`, made on first use. Processes that race agree on one whole key."""
    if not file.exists():
        with tempfile.NamedTemporaryFile(
            "w", dir=file.parent, prefix=".key-", encoding="utf-8"
        ) as draft:
            draft.write(generate() + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, file)
            except FileExistsError:
                return file.read_text(encoding="utf-8").strip()
    return file.read_text(encoding="utf-8").strip()


def workspace_roots() -> list[Path]:
    entries = re.split(f"[,{os.pathsep}]", variable("HOOKBOARD_WORKSPACE_ROOTS"))
    return [Path(entry.strip()).expanduser().resolve() for entry in entries if entry.strip()]


def private_redis_socket(folder: Path) -> Path:
    socket = folder / "redis.sock"
    if len(os.fsencode(socket)) <= LONGEST_SOCKET_PATH:
        return socket
    # Not TMPDIR: it can be long too, and `up` and `worker` must agree from different shells.
    name = f"hookboard-{os.geteuid()}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}"
    return Path("/tmp").resolve() / name / "redis.sock"


def redis_url() -> str:
    url = variable("REDIS_URL") or f"unix://{quote(str(private_redis_socket(data_dir())))}"
    if split_url("REDIS_URL", url).scheme not in ("redis", "rediss", "unix"):
        raise SetupError("REDIS_URL must start with redis://, rediss:// or unix://.")
    return url


def broker_url(url: str) -> str:
    """The same server, as safely reached, in the spelling of Celery's library Kombu."""
    parts = urlsplit(url)
    scheme, path, options = parts.scheme, parts.path, dict(parse_qsl(parts.query))
    if scheme == "unix":
        scheme = "redis+socket"
        options["virtual_host"] = options.pop("db", "0")
    elif "db" in options:
        path = f"/{options.pop('db')}"
    if scheme == "rediss":
        # Unlike redis-py, Kombu checks no certificate unless it is told to.
        options.setdefault("ssl_cert_reqs", "required")
    return f"{scheme}://{parts.netloc}{path}?{urlencode(options)}".removesuffix("?")


def database() -> dict[str, object]:
    """Django's settings for the database, without the options for its engine."""
    url = variable("DATABASE_URL")
    if not url:
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(data_dir() / "hookboard.db")}
    if split_url("DATABASE_URL", url).scheme not in (
        "sqlite",
        "postgres",
        "postgresql",
        "psql",
        "pgsql",
    ):
        raise SetupError("DATABASE_URL must start with postgres:// or sqlite://.")
    import environ  # Here, since it imports Django.

    config = environ.Env.db_url_config(url)
    # PostgreSQL's own URLs give a socket's folder percent-encoded, in place of the host.
    return {**config, "HOST": unquote(config.get("HOST", ""))}


def database_remedy(cause: str) -> str:
    if cause not in ("database disk image is malformed", "file is not a database"):
        return "Check DATABASE_URL and the data folder."
    return (
        f"{database()['NAME']} is damaged. Move it away, with its -wal and -shm files, and then "
        "run `hookboard restore` with a backup."
    )


def split_url(name: str, url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        raise SetupError(f"{name} is no URL. Only an IPv6 host may be in [ and ].") from None


def protected_paths() -> list[Path]:
    """Hookboard's own state, which no agent may read or write."""
    folder = data_dir()
    paths = [folder, private_redis_socket(folder).parent, config_dir()]
    # A service may have another XDG_CONFIG_HOME than the shell that signed in.
    paths.append(Path(os.path.expanduser("~/.config/hookboard")).resolve())
    if (config := database())["ENGINE"] == "django.db.backends.sqlite3":
        file = Path(str(config["NAME"])).resolve()
        paths += [Path(f"{file}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")]
    if (redis := urlsplit(redis_url())).scheme == "unix":
        # Only the socket: someone else's may sit in a folder as wide as /tmp.
        paths.append(Path(unquote(redis.path)).resolve())
    paths = list(dict.fromkeys(paths))
    return [path for path in paths if not any(other in path.parents for other in paths)]
