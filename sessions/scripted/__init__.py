"""A stand-in for the model: a script, and a loopback server that answers the CLI from it."""

from sessions.scripted.script import Call, Fault, Step, load_script, script_names
from sessions.scripted.server import ScriptedModel

__all__ = ["Call", "Fault", "ScriptedModel", "Step", "load_script", "script_names"]
