"""The hooks that the benchmarks run with: one of every kind that needs no other process."""

from tests.support.chain import rule

TEN = [
    {"name": "dangers", "kind": "dangerous_commands"},
    {"name": "paths", "kind": "protected_paths"},
    {"name": "secrets", "kind": "secret_guard"},
    {"name": "limits", "kind": "limits", "config": {"calls": 1_000_000}},
    {"name": "audit", "kind": "audit_log"},
    {"name": "sites", "kind": "domain_allowlist", "config": {"domains": ["docs.example.com"]}},
    {
        "name": "lists",
        "kind": "permissions",
        "config": {"deny": ["Bash(nc *)", "Read(./private/**)"], "allow": ["Bash(npm test *)"]},
    },
    rule("no-telnet", "deny", "Bash", "program", "equals", "telnet"),
    rule("no-skipped-checks", "deny", "Bash", "command", "regex", r"--no-verify\b"),
    rule("no-lock-edits", "deny", "Write", "file_path", "glob", "**/*.lock"),
]

TWENTY = [
    *TEN,
    *(
        rule(f"no-{program}", "deny", "Bash", "program", "equals", program)
        for program in ("ftp", "nmap", "crontab", "reboot")
    ),
    *(
        rule(f"no-{word}", "deny", "Bash", "command", "contains", f"{word}.internal")
        for word in ("billing", "payroll", "vault")
    ),
    rule("no-history", "deny", "Bash", "command", "regex", r"\bHISTFILE=|history -c"),
    rule("no-ci-edits", "deny", "Edit", "file_path", "glob", ".github/**"),
    rule("no-dumps", "deny", "Read", "file_path", "glob", "**/*.dump"),
]
