"""From a file scope to the plan of a box, for the agent's Bash, `setup`, `verify` and hooks."""

import hashlib
import marshal
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hooks_registry.facts.box_view import BoxView
from hooks_registry.facts.scope import KERNEL_FOLDERS, Area, FileScope
from sessions.isolation import box, credentials
from sessions.isolation.box import COMMITTED, HIDDEN, READ_ONLY, git_check
from sessions.isolation.box.plan_format import Plan
from sessions.isolation.box_mounts import EMPTY, INSIDE, READ, WRITE, Mounts, box_mounts
from sessions.isolation.checkout import guarded_names, stray_heads
from sessions.isolation.folders import Folders, temp_root
from sessions.isolation.patterns import denied_globs, git_ignores, gitignore_path
from sessions.isolation.processes import in_python, program, write_script
from sessions.isolation.reach import Reach
from sessions.isolation.shell import PREPARED, carried, prepare_git, shell_variables
from sessions.isolation.view import TMP

_KEEPER_CAPABILITIES = ("SYS_ADMIN", "SETPCAP", "SYS_PTRACE", "DAC_READ_SEARCH")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_PROXY = f"http://127.0.0.1:{box.PROXY_PORT}"
_DIRECT = "localhost,127.0.0.1,::1,0.0.0.0"
_VARIABLES = {
    PREPARED: "1",
    "TMPDIR": "/tmp",
    "CLAUDECODE": "1",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    # An update check or telemetry would ask a person about its host, and hold up `npm test`.
    "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
    "npm_config_update_notifier": "false",
    "NO_UPDATE_NOTIFIER": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "CHECKPOINT_DISABLE": "1",
    "NEXT_TELEMETRY_DISABLED": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DO_NOT_TRACK": "1",
    "GIT_EDITOR": "true",
    "GIT_SSH_COMMAND": f"ssh -o 'ProxyCommand={INSIDE}/bin/tunnel %h %p'",
    **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), _PROXY),
    "NO_PROXY": _DIRECT,
}
_TUNNEL = f"""\
exec 3<>/dev/tcp/127.0.0.1/{box.PROXY_PORT} || exit
printf 'CONNECT %s:%s HTTP/1.1\\r\\nHost: %s\\r\\n\\r\\n' "$1" "$2" "$1" >&3
read -r _ status _ <&3 && read -r _ <&3 && [ "$status" = 200 ] || exit
exec 4<&0; cat <&4 >&3 & exec cat <&3"""


@dataclass(frozen=True)
class BoxRules:
    """What a spec sets for its sandbox besides files: the network and the resource limits."""

    domains: Sequence[str]
    ask_for_hosts: bool
    limits: Mapping[str, int]
    guards_checkout: bool = True
    """Whether a program outside the box may obey the workspace's git config and settings."""


def prepare_box(
    scope: FileScope, reach: Reach, folders: Folders, rules: BoxRules, variables: Mapping[str, str]
) -> tuple[Path, dict[str, str]]:
    """Write the plan. Returns its file, and the variables that `Box` needs."""
    view = scope.box
    assert view is not None
    _remove_links_at_shared_names(view)
    mounts = box_mounts(scope, view, reach, folders)
    guarded = guarded_names(scope.workspace) if rules.guards_checkout else []
    covers = _covers(scope, view, mounts, guarded)
    if rules.guards_checkout:
        guarded += [area.root for area in scope.denied if _is_named_in(area, scope.workspace)]
    placeholders = [name for name in guarded if mounts.kind_at(Path(name)) == WRITE]
    opened = _open_by_name(reach, mounts, covers)
    globs = denied_globs(scope.denied, left_out=[*KERNEL_FOLDERS, box.INSIDE])

    git_variables = prepare_git(
        folders,
        ignored=git_ignores(scope),
        ignore_file=f"{box.STATE}/gitignore",
        tracks_branches=not rules.guards_checkout,
    )
    variables = shell_variables(folders, {**_own_variables(), **git_variables, **variables})
    entries = variables["PATH"].split(os.pathsep)
    # Never a git that the agent can write, since it decides what counts as committed.
    gits = (
        shutil.which("git", path=one)
        for one in entries
        if mounts.kind_at(Path(one).resolve()) == READ
    )
    git = next(filter(None, gits), None)
    if git and (covers or globs):
        entries.insert(list(map(Path, entries)).index(Path(git).parent), f"{INSIDE}/bin")
    variables["PATH"] = os.pathsep.join([*entries, f"{INSIDE}/tools"])
    _write_programs(folders, git)
    carriers, env = carried(variables)
    # Boxes share a ledger only if each can undo what the others did.
    changeable = [] if reach.writes_workspace else sorted(reach.in_workspace(reach.writable))
    key = repr((scope.workspace, reach.writes_workspace, changeable))
    written = [*reach.writable, folders.bash_home, TMP]
    plan: Plan = {
        "bubblewrap": _bubblewrap(mounts),
        "carriers": carriers,
        "bash": program("bash"),
        "git": git,
        "socket": str(folders.box),
        "proxy": str(folders.proxy),
        "ledger": str(temp_root() / f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}.ledger"),
        "may_ask": rules.ask_for_hosts,
        "local_hosts": _local_hosts(rules.domains),
        "opened": opened,
        "skeletons": ["/", *mounts.empty_folders],
        "covers": covers,
        "globs": globs,
        "placeholders": {name: _pattern(Path(name), scope.workspace) for name in placeholders},
        "git_ignore": str(folders.git_ignore),
        "stray_heads": stray_heads(guarded),
        "pinned": [str(path) for path, (kind, _) in mounts.layers.items() if kind in (EMPTY, READ)],
        "limits": dict(rules.limits),
        "written": [*(str(path) for path in written if path.is_dir()), str(folders.outputs)],
        "since_ns": folders.began.stat().st_mtime_ns,
    }
    folders.plan.write_bytes(marshal.dumps(plan))  # type: ignore[arg-type]
    return folders.plan, env


def _bubblewrap(mounts: Mounts) -> list[str]:
    return [
        program("bwrap"),
        *(f"--unshare-{name}" for name in ("user", "net", "pid", "ipc")),
        *("--as-pid-1", "--cap-drop", "ALL"),
        *(word for name in _KEEPER_CAPABILITIES for word in ("--cap-add", f"CAP_{name}")),
        *("--proc", "/proc", "--dev", "/dev", "--dir", box.STATE, "--dir", f"{INSIDE}/sources"),
        *mounts.arguments(),
        *("--remount-ro", "/dev", "--chdir", "/", "--"),
        *in_python("keeper", INSIDE),
    ]


def _remove_links_at_shared_names(view: BoxView) -> None:
    # An earlier attempt may have left a link under a name that is shared only now.
    for path in (Path(view.tmp, name) for name in view.shared if view.tmp):
        if path.is_symlink() or (path.is_file() and not (TMP / path.name).is_file()):
            path.unlink()


def _covers(
    scope: FileScope, view: BoxView, mounts: Mounts, guarded: Sequence[str]
) -> dict[str, int]:
    hidden = [*(area.root for area in scope.denied if not area.is_glob), *map(str, scope.protected)]
    covers = {
        **dict.fromkeys((name.rstrip("/") for name in guarded), READ_ONLY),
        **dict.fromkeys((area.root for area in scope.read_only), READ_ONLY),
        **dict.fromkeys((area.root for area in scope.unsearched), COMMITTED),
        **dict.fromkeys(hidden, HIDDEN),
    }

    def shows(path: str) -> bool:
        return (view.owns(path) and path != str(TMP)) or mounts.kind_at(Path(path)) != EMPTY

    return {path: kind for path, kind in covers.items() if shows(path)}


def _is_named_in(area: Area, workspace: Path) -> bool:
    return not area.is_glob and workspace in Path(area.root).parents


def _open_by_name(
    reach: Reach, mounts: Mounts, covers: Mapping[str, int]
) -> list[tuple[str, str, bool]]:
    """Mount the folder of each opened file or absent path, so the keeper can mount it anew."""
    opened: list[tuple[str, str, bool]] = []
    for path in dict.fromkeys([*reach.writable, *reach.readable]):
        cover = max(covers.get(str(one), -1) for one in (path, *path.parents))
        if path in mounts.layers and not path.is_dir() and cover <= READ_ONLY:
            folder = next(parent for parent in path.parents if parent.is_dir())
            source = f"{len(opened)}/{path.relative_to(folder)}"
            kind = mounts.layers[path][0]
            mounts.add(kind, INSIDE / "sources" / str(len(opened)), folder)
            opened.append((str(path), source, kind == WRITE and cover != READ_ONLY))
    return opened


def _pattern(path: Path, workspace: Path) -> str:
    return gitignore_path("/" / path.relative_to(workspace)) if workspace in path.parents else ""


def _own_variables() -> dict[str, str]:
    inherited = (*credentials.LOCALE, *credentials.CA_BUNDLES)
    proxies = {name.lower(): value for name, value in _VARIABLES.items() if name.endswith("PROXY")}
    own = {name: os.environ[name] for name in inherited if name in os.environ}
    return {**own, **_VARIABLES, **proxies}


def _write_programs(folders: Folders, git: str | None) -> None:
    folder = folders.scripts / "box"
    folder.mkdir(exist_ok=True)
    write_script(
        folder / "tunnel", shlex.join(["exec", program("bash"), "-c", _TUNNEL]) + ' - "$@"'
    )
    if git:
        check = shlex.join([*in_python("git_check", INSIDE), git])
        write_script(
            folder / "git",
            f"[ -s {box.STATE}/closed ] && for word; do",
            f'  case $word in {"|".join(git_check.CHECKED)}) exec {check} "$@" ;; esac',
            "done",
            f'exec {shlex.quote(git)} "$@"',
        )


def _local_hosts(domains: Sequence[str]) -> dict[int, str]:
    return {
        int(domain[len(name) + 1 :] or 0): name
        for domain in domains
        for name in _LOOPBACK
        if domain == name or domain.startswith(f"{name}:")
    }
