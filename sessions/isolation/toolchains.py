"""The programs that Bash may use: system folders, and toolchains under the user's home."""

import os
from collections.abc import Mapping
from pathlib import Path

# Top-level folders that hold programs and no one's data, on Linux and then on macOS.
SYSTEM_FOLDERS = frozenset(
    {"bin", "dev", "etc", "gnu", "lib", "lib32", "lib64", "libx32", "nix", "opt", "proc", "sbin"}
    | {"snap", "sys", "usr", "Applications", "Library", "System"}
)
# The parts of other top-level folders that programs need.
SYSTEM_PARTS = (
    "/home/linuxbrew/.linuxbrew",
    *("/private/etc", "/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
    "/run/current-system",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
)
# Version managers find their installs by the home folder, which differs for Bash.
MANAGERS = {
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "NODENV_ROOT": ".nodenv",
    "NVM_DIR": ".nvm",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "SDKMAN_DIR": ".sdkman",
    "VOLTA_HOME": ".volta",
}
# Only the programs: ~/.cargo and its like also hold registry tokens.
INSTALLS = (
    ".bun/bin",
    ".cargo/bin",
    ".deno/bin",
    ".ghcup",
    ".local/bin",
    ".local/share/fnm",
    ".local/share/pipx/venvs",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    "go/bin",
)
LOCATIONS = ("GOROOT", "JAVA_HOME")


def toolchain_variables(environ: Mapping[str, str]) -> dict[str, str]:
    found = {name: environ.get(name, str(Path.home() / at)) for name, at in MANAGERS.items()}
    found |= {name: environ[name] for name in LOCATIONS if name in environ}
    return {name: folder for name, folder in found.items() if os.path.isdir(folder)}


def toolchain_folders(environ: Mapping[str, str]) -> list[Path]:
    home = Path.home().resolve()
    folders = [*map(Path, SYSTEM_PARTS), *(home / install for install in INSTALLS)]
    folders += map(Path, toolchain_variables(environ).values())
    for entry in search_path(environ):
        if entry.name in {"bin", "sbin", "shims"}:
            folders.append(entry)
        # A virtual or conda environment's programs need its libraries.
        if any(os.path.exists(entry.parent / mark) for mark in ("pyvenv.cfg", "conda-meta")):
            folders += [entry.parent / part for part in ("lib", "pyvenv.cfg", "share", "ssl")]
    real = (folder.resolve() for folder in folders if os.path.exists(folder))
    return [folder for folder in dict.fromkeys(real) if not home.is_relative_to(folder)]


def search_path(environ: Mapping[str, str]) -> list[Path]:
    """PATH without its relative entries, which would find programs in the workspace."""
    entries = map(Path, environ.get("PATH", os.defpath).split(os.pathsep))
    return [entry for entry in dict.fromkeys(entries) if entry.is_absolute()]
