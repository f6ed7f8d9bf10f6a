"""Programs that start the command in their arguments."""

from typing import NamedTuple


class Wrapper(NamedTuple):
    """How to find the wrapped command among a program's arguments."""

    valued: str = ""
    """Its options that take a value."""
    operands: int = 0
    """How many operands of its own come before the command."""
    folder: str = ""
    """The options that set the working folder."""
    code: str = ""
    """The options whose value is shell text."""
    idle: str = ""
    """The options with which it starts nothing."""
    shell: str = ""
    """The options with which it starts a shell if no command follows."""
    joins: bool = False
    """Its operands are joined and given to a shell."""
    remote: bool = False
    packages: bool = False
    """It is given a package, which may carry a version."""


_DOCKER_EXEC = Wrapper("-e -u -w --env --user --workdir --env-file --index", 1, remote=True)
_UV = Wrapper(
    "-p -w -i -f -P -C --with --with-editable --with-requirements --python --project --directory "
    "--extra --no-extra --group --no-group --only-group --package --env-file --from --index "
    "--index-url --default-index --extra-index-url --find-links --cache-dir --config-file",
    folder="--directory",
    packages=True,
)
_NPX = Wrapper(
    "-p --package -c --call -w --workspace --registry --cache --prefix",
    code="-c --call",
    packages=True,
)
_CONDA = Wrapper("-n --name -p --prefix --cwd", folder="--cwd")
_SU_CODE = "-c --command --session-command"
_SU = Wrapper(f"{_SU_CODE} -s --shell -g --group -G -u --user -w", 1, code=_SU_CODE)

WRAPPERS: dict[str, Wrapper] = {
    **dict.fromkeys(
        ["nohup", "setsid", "builtin", "busybox", "toybox", "unbuffer", "chronic", "fakeroot"],
        Wrapper(),
    ),
    **dict.fromkeys(["valgrind", "caffeinate", "eatmydata", "torsocks", "noglob"], Wrapper()),
    **dict.fromkeys(["proxychains", "proxychains4", "cross-env", "unshare", "prlimit"], Wrapper()),
    **dict.fromkeys(["poetry run", "pipenv run", "pdm run", "hatch run", "rye run"], Wrapper()),
    **dict.fromkeys(["bundle exec", "pixi run", "pipx run", "pyenv exec", "rbenv exec"], Wrapper()),
    **dict.fromkeys(["npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec"], _NPX),
    **dict.fromkeys(["yarn dlx", "shx", "npm x", "bun x", "pnpx"], _NPX),
    **dict.fromkeys(["uv run", "uvx", "uv tool run"], _UV),
    **dict.fromkeys(["conda run", "mamba run", "micromamba run"], _CONDA),
    **dict.fromkeys(["docker exec", "podman exec", "docker-compose exec"], _DOCKER_EXEC),
    **dict.fromkeys(["timeout", "gtimeout"], Wrapper("-s -k --signal --kill-after", 1)),
    **dict.fromkeys(["taskset", "chrt", "faketime", "direnv exec"], Wrapper(operands=1)),
    **dict.fromkeys(["strace", "ltrace"], Wrapper("-o -e -p -s -u -E -P")),
    **dict.fromkeys(["docker compose exec", "docker container exec"], _DOCKER_EXEC),
    **dict.fromkeys(["podman compose exec", "podman-compose exec", "nerdctl exec"], _DOCKER_EXEC),
    **dict.fromkeys(["corepack", "asdf exec", "nodenv exec", "rtk proxy", "cronic"], Wrapper()),
    **dict.fromkeys(["gosu", "su-exec", "setuidgid", "rustup run"], Wrapper(operands=1)),
    "op run": Wrapper("--env-file --account"),
    "doppler run": Wrapper("-p -c -t --project --config --token --command", code="--command"),
    "kubectl exec": Wrapper("-n -c --namespace --container --context", 1, remote=True),
    "sudo": Wrapper(
        "-u -g -h -p -C -D -R -r -t -T -U --user --group --host --prompt --chdir --role --type",
        folder="-D --chdir",
        idle="-l -v -e --list --validate --edit",
        shell="-s -i --shell --login",
    ),
    "doas": Wrapper("-u -C", shell="-s"),
    "pkexec": Wrapper("--user"),
    "su": _SU,
    "runuser": _SU._replace(operands=0),
    "sg": Wrapper("-c", 1, code="-c", joins=True),
    "env": Wrapper(
        "-u -C -S -P --unset --chdir --split-string", folder="-C --chdir", code="-S --split-string"
    ),
    "command": Wrapper(idle="-v -V"),
    "exec": Wrapper("-a"),
    "time": Wrapper("-f -o --format --output"),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n --class --classdata", idle="-p"),
    "stdbuf": Wrapper("-i -o -e --input --output --error"),
    "flock": Wrapper("-w -E -c --timeout --command", 1, code="-c --command"),
    "chroot": Wrapper("--userspec --groups", 1),
    "nsenter": Wrapper("-t --target"),
    "systemd-run": Wrapper("-u -p -E --unit --property --setenv"),
    "xvfb-run": Wrapper("-n -s -e -f --server-args"),
    "sshpass": Wrapper("-p -f -d"),
    "dotenv": Wrapper("-e -f -v"),
    "script": Wrapper("-c --command", 1, code="-c --command"),
    "nix-shell": Wrapper("--run --command", 99, code="--run --command"),
    "watch": Wrapper("-n --interval", joins=True),
    **dict.fromkeys(["tmux new", "tmux new-session"], Wrapper("-s -n -c -x -y", joins=True)),
    "screen": Wrapper("-S -c -t", idle="-r -X -l"),
    "ssh": Wrapper(
        "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w",
        1,
        joins=True,
        remote=True,
    ),
    "git submodule foreach": Wrapper(joins=True),
    "git bisect run": Wrapper(),
    "git rebase": Wrapper("-x --exec --onto", 99, code="-x --exec"),
}
