"""Where a session's private files live."""

import glob
import hashlib
import os
import stat
from pathlib import Path


class Folders:
    """The paths of one session's private files. `kept` holds those that follow-ups need again."""

    def __init__(self, run_dir: Path, home: Path | None = None, kept: Path | None = None) -> None:
        self.run_dir = Path(run_dir).resolve()
        self.id = hashlib.sha256(os.fsencode(self.run_dir)).hexdigest()[:16]
        # This folder and those in it outlast an attempt.
        self.kept = kept.resolve() if kept else self.run_dir
        self.tmp = self.kept / "tmp"
        self.began = self.kept / "began"
        self.configs = self.kept / "cli"
        self.config = self.configs / self.id if kept else self.configs
        # Links to the outputs that the CLI saved. A box has this in place of `configs`.
        self.results = self.kept / "results"
        self.own_results = self.results / self.config.relative_to(self.configs)
        # Not Bash's home, since the CLI runs the profile in its own home outside the sandbox.
        self.cli_home = self.run_dir / "cli-home"
        self.bash_home = home.resolve() if home else self.run_dir / "home"
        # Read-only for the agent. Not in Bash's home, where it may have planted links.
        self.given = self.run_dir / "given"
        self.git_ignore = self.given / "gitignore"
        self.plugin = self.given / "plugin"
        self.scripts = self.run_dir / "bin"
        self.no_git = self.scripts / "no-git"
        self.instructions = self.scripts / "instructions.md"
        self.plan = self.scripts / "box.plan"
        self.scratch = self.run_dir / "scratch"
        self.inventory = self.run_dir / "inventory.json"
        # Not under run_dir: it holds unix sockets, whose paths are limited to about 100 bytes.
        self.temp = temp_root() / self.id
        self.proxy = temp_root() / f"{self.id}.proxy"
        self.box = self.temp / "box"
        self.outputs = self.temp / f"claude-{os.getuid()}"
        # The CLI does not quote its shell's path, so the launcher copies it to a plain one.
        self.shell = self.temp / "bin" / "bash"

    @property
    def tool_results(self) -> str:
        """A glob of the folders where the CLI saves results too large to send, in any attempt."""
        attempts = "" if self.config == self.configs else "/*"
        return f"{glob.escape(str(self.configs))}{attempts}/projects/*/*/tool-results"

    def create(self) -> None:
        lasting = (self.kept, self.tmp, self.results, self.bash_home)
        for folder in (*lasting, self.cli_home, self.scripts, self.given):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.began.exists():
            self.began.touch()
        root = temp_root()
        root.mkdir(mode=0o700, exist_ok=True)
        status = root.lstat()
        if status.st_uid != os.getuid() or stat.S_IMODE(status.st_mode) & 0o077:
            raise PermissionError(f"{root} is not private to this user. Remove it and try again.")


def temp_root() -> Path:
    """The folder that holds every session's temp folder."""
    return Path("/tmp").resolve() / f"agent-sessions-{os.getuid()}"
