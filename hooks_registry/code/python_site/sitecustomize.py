"""Loaded by each Python that a command hook starts outside the sandbox.

Python imports from the script's folder, or the working folder, before its own library. Where the
agent can write, this leaves only the modules that were sealed when the run began.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

_WRITABLE = os.environ.get("HOOKBOARD_WRITABLE", "").splitlines()
_SEALED = os.environ.get("HOOKBOARD_SEALED", "").splitlines()


def _under(path: str, folders: list[str]) -> bool:
    return any(f"{path}/".startswith(folder.rstrip("/") + "/") for folder in folders)


class _FromSource(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Not from __pycache__, which is not sealed.
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _SealedOnly(FileFinder):
    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = super().find_spec(fullname, target)
        if spec is None or spec.origin is None or os.path.realpath(spec.origin) in _SEALED:
            return spec
        return None


def _finder(entry: str) -> FileFinder:
    real = os.path.realpath(entry)
    # A link in the workspace is the agent's, wherever it leads.
    writable = _under(real, _WRITABLE) or _under(os.path.abspath(entry), _WRITABLE)
    own = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
    library = _under(real, [os.path.join(prefix, "lib") for prefix in own])
    if not writable or library or not os.path.isdir(real):
        raise ImportError("left to Python's own finders")
    return _SealedOnly(entry, (_FromSource, [".py"]))


sys.path_hooks.insert(0, _finder)
