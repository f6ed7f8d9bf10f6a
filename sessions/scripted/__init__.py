"""A stand-in for the model: a script, and a loopback server that answers the CLI from it."""

from sessions.scripted.script import Fault, ScriptedCall, Step, load_script, script_names
from sessions.scripted.server import ScriptedModel

__all__ = ["Fault", "ScriptedCall", "ScriptedModel", "Step", "load_script", "script_names"]
