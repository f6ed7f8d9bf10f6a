"""What the tests of the sandbox share."""

import contextlib
import http.server
import subprocess
import threading

from tests.support.agent import bash, run_script, workspace_in, write_files

SECRETS_HOOK = {"name": "secrets", "kind": "protected_paths", "config": {}}


def git(workspace, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", workspace, *identity, *arguments], text=True)


def commit(workspace, files):
    write_files(workspace, files)
    if not (workspace / ".git").exists():
        git(workspace, "init", "-q", "-b", "main")
    git(workspace, "add", "-Af")
    git(workspace, "commit", "-qm", "Change")


async def run_scripts(folder, scripts, spec=None, *, between=None, **config):
    """Each script is one Bash call. It is a file, so that no hook reads and denies it.

    `between` maps a script's index to what happens outside the sandbox just before it.
    """
    given = workspace_in(folder).parents[2] / "scripts"
    write_files(given, {f"{index}.sh": f"exec 2>&1\n{one}" for index, one in enumerate(scripts)})
    spec = {"tools": ["Bash"], **(spec or {})}
    files = spec["files"] = {"readable": ["."], **spec.get("files", {})}
    files["readable"] = [*files["readable"], str(given)]
    calls = iter(range(len(scripts)))

    async def meanwhile(*_):
        (between or {}).get(next(calls), lambda: None)()
        return {}

    steps = [bash(f"bash {given}/{index}.sh") for index in range(len(scripts))]
    definitions = [SECRETS_HOOK] if spec.get("hooks") else []
    hooks = {"PreToolUse": [meanwhile]}
    return await run_script(folder, spec, steps, hooks=hooks, definitions=definitions, **config)


@contextlib.contextmanager
def web_server():
    """Its port, and the paths that it has been asked for."""
    paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port, paths
        server.shutdown()
