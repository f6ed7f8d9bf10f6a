"""Limits what the agent's process can see and reach, and ends it. Importable without Django.

On Linux, commands run in a box: a bubblewrap sandbox that lasts for the session. On macOS they run
in the CLI's own Seatbelt sandbox. Start reading at `session.isolate`.
"""

from sessions.isolation.credentials import credential_values, has_credentials, model_credentials
from sessions.isolation.folders import temp_root
from sessions.isolation.leftovers import tidy
from sessions.isolation.probe import sandbox_problem
from sessions.isolation.processes import end_agent
from sessions.isolation.session import Isolation, isolate
from sessions.isolation.shell import keep_out_of_git

__all__ = [
    "Isolation",
    "credential_values",
    "end_agent",
    "has_credentials",
    "isolate",
    "keep_out_of_git",
    "model_credentials",
    "sandbox_problem",
    "temp_root",
    "tidy",
]
