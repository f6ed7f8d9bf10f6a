"""After an import, everyday commands ask no more than they do in Claude Code. None is run."""

import json

from sessions.configuration.claude_code.conversion import convert
from sessions.configuration.claude_code.project import Project
from sessions.configuration.files.check import check_calls
from sessions.configuration.files.file import Document
from sessions.configuration.files.tidy import as_yaml, tidy_file

WANTED = {
    "ls": "allow",
    "ls -la src/ && cat package.json | head -20": "allow",
    "git status": "allow",
    "git diff --stat && git log --oneline -5": "allow",
    "npm test 2>&1 | tail": "allow",
    "cd src && npm test -- --watch=false 2>&1 | grep -v PASS | tail -n 30": "allow",
    "git commit -m \"$(cat <<'EOF'\nDon't run `rm -rf $HOME` (again)\n\nWhy.\nEOF\n)\"": "allow",
    'git commit -m "$(cat <<EOF\n$(make clean)\nEOF\n)"': "ask",
    "npm run build | tail": "ask",
    "ls > listing.txt": "ask",
    "cat /etc/passwd": "ask",
    "cat secrets/key": "deny",
}


def test_reading_and_literal_text_need_no_approval(tmp_path):
    rules = {"allow": ["Bash(npm test:*)", "Bash(git commit *)"], "deny": ["Read(./secrets/**)"]}
    settings = Document(".claude/settings.json", json.dumps({"permissions": rules}).encode())
    imported = convert(Project("shop", [settings], None), name="shop", workspace=None)
    file, workspace = tmp_path / "out.yaml", tmp_path / "shop"
    (workspace / "src").mkdir(parents=True)
    file.write_text(as_yaml(tidy_file(imported.config)))
    lines = [json.dumps({"tool_name": "Bash", "tool_input": {"command": one}}) for one in WANTED]
    verdicts = [said["verdict"] for said in check_calls(file, "shop", workspace, lines)]
    assert dict(zip(WANTED, verdicts, strict=True)) == WANTED
