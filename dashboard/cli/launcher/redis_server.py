"""Finding a Redis server to run."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from dashboard.installation import SetupError, make_private_folder, variable
from dashboard.server.redis_ping import redis_problem

DOWNLOAD_SECONDS = 180


def find_server() -> Path:
    """A server on PATH; failing that, conda-forge's, installed once into the user's cache."""
    if found := shutil.which("valkey-server") or shutil.which("redis-server"):
        return Path(found)
    prefix = platformdirs.user_cache_path("hookboard") / "valkey"
    server = prefix / "bin" / "valkey-server"
    if not server.exists() and (cause := _install(prefix)):
        raise SetupError(
            f"No Redis on PATH, and fetching one failed ({cause}). Install valkey-server or "
            "redis-server with your package manager, or set REDIS_URL to a server of your own."
        )
    return server


def _install(prefix: Path) -> str | None:
    """Install into `prefix`, or say why not. A failed download leaves nothing there."""
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
            print("No Redis on PATH. Fetching valkey-server from conda-forge, once.", flush=True)
            # A process of its own can be timed out, and takes the installer's threads with it.
            program = "dashboard.cli.launcher.conda_download"
            installer = [sys.executable, "-P", "-m", program, "valkey-server", scratch]
            done = subprocess.run(
                installer, capture_output=True, text=True, timeout=DOWNLOAD_SECONDS, check=False
            )
            if done.returncode:
                return " ".join(done.stdout.split())[:160] or "the installer failed"
            if not prefix.exists():
                (Path(scratch) / "prefix").rename(prefix)
    except subprocess.TimeoutExpired:
        return f"not done after {DOWNLOAD_SECONDS} seconds"
    except OSError as error:
        return str(error)
    return None


def server_command(socket: Path) -> list[str]:
    """A server that only this user can reach and that keeps nothing: the database is the truth."""
    try:
        folder = make_private_folder(socket.parent)
    except OSError as error:
        raise SetupError(
            f"Cannot keep Redis's socket in {socket.parent} ({error.strerror}). "
            "Remove that folder, or set REDIS_URL to a server of your own."
        ) from error
    options = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "600",
        "dir": str(folder),
        "save": "",
        "appendonly": "no",
        "loglevel": "warning",
        "logfile": str(socket.with_suffix(".log")),
    }
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    return [str(find_server()), *flags]


def require_redis(url: str) -> None:
    if problem := redis_problem(url):
        raise SetupError(f"Redis does not answer ({problem}). {redis_remedy()}")


def redis_remedy() -> str:
    if variable("REDIS_URL"):
        return (
            "Start the server that REDIS_URL names, or unset it for `hookboard up` to run its own."
        )
    return "Start `hookboard up` with the same data folder, or set REDIS_URL."
