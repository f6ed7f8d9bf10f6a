"""A Claude Code plugin that is built as hookify is: its rules are the project's .local.md files."""

import json

from tests.support.agent import write_files

CHECK = """\
import json, os, sys
sys.path.insert(0, os.environ["CLAUDE_PLUGIN_ROOT"])
from engine.words import banned
if word := banned(json.load(sys.stdin)["tool_input"]["command"]):
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    print(json.dumps({"hookSpecificOutput": answer, "systemMessage": f"No {word} here."}))
"""
WORDS = """\
import glob
def banned(command):
    words = (open(path).read().strip() for path in glob.glob(".claude/words.*.local.md"))
    return next((word for word in words if word in command), None)
"""
HOOK = {"type": "command", "command": 'python3 "${CLAUDE_PLUGIN_ROOT}/hooks/check.py"'}
HOOKS = {"PreToolUse": [{"matcher": "Bash", "hooks": [HOOK]}]}


def write_plugin(folder, **manifest):
    files = {
        ".claude-plugin/plugin.json": json.dumps({"name": "words", **manifest}),
        "hooks/hooks.json": json.dumps({"description": "Bans words", "hooks": HOOKS}),
        "hooks/check.py": CHECK,
        "engine/words.py": WORDS,
        "notes.txt": "Notes of the plugin.",
        "skills/banning/SKILL.md": "---\nname: ban\n---\nSee ${CLAUDE_PLUGIN_ROOT}/notes.txt",
        "agents/censor.md": "---\nname: censor\ndescription: Finds words\ntools: Read\n---\nLook.",
        "commands/ban.md": "Ban a word.",
    }
    write_files(folder, files)
    return folder
