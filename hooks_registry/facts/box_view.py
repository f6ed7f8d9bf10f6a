"""What an agent in a sandbox sees of the machine's files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BoxView:
    """What an agent whose Bash runs in a box sees besides its spec's files."""

    readable: tuple[str, ...]
    """System folders and toolchains. What is denied or protected in them stays closed."""
    home: str
    """Bash's home, readable although it lies in a protected folder."""
    tmp: str
    """The folder that the agent sees as /tmp. Empty if the spec names the machine's own."""
    shared: tuple[str, ...] = ()
    """The names in /tmp that stay the machine's, because the session needs something in them."""

    def owns(self, path: str) -> bool:
        """Whether a real path is the run's own /tmp, or lies in it."""
        if not self.tmp or not f"{path}/".startswith("/tmp/"):
            return False
        return path.removeprefix("/tmp/").partition("/")[0] not in self.shared

    def on_disk(self, path: str) -> str:
        """Where the worker finds what the agent sees at a real path."""
        return self.tmp + path.removeprefix("/tmp") if self.owns(path) else path
