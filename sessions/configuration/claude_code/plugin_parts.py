"""What a plugin adds to a spec beside its hooks: skills, subagents and servers."""

import json
from collections.abc import Collection
from pathlib import Path

from sessions.configuration.claude_code.agents import carry_agent
from sessions.configuration.claude_code.draft import ImportDraft
from sessions.configuration.claude_code.formats import Servers, Settings, read
from sessions.configuration.claude_code.plugin import ROOT, Plugin
from sessions.configuration.claude_code.servers import carry_servers
from sessions.configuration.files.file import Document


def carry_plugin_servers(
    draft: ImportDraft, plugin: Plugin, settings: Collection[Settings]
) -> None:
    root = json.dumps(str(plugin.folder), ensure_ascii=False)[1:-1]
    for document in plugin.servers:
        listed = read(Servers, _rooted(document, root))
        for server in listed.mcp_servers.values():
            server.cwd = server.cwd or str(plugin.folder)
        carry_servers(draft, listed, settings, document.name)


def carry_plugin_parts(draft: ImportDraft, plugin: Plugin, *, under_a_root: bool) -> None:
    """Its subagents and skills. A spec may name a folder only if that is under an allowed root."""
    for document in plugin.agents:
        carry_agent(draft, _rooted(document, str(plugin.folder)))
    skills = draft.spec.setdefault("skills", [])
    outside = f"Allow {plugin.folder} as a workspace root in Settings, and import again."
    for skill in plugin.skills:
        if why := draft.problem_with(skills=[*skills, str(skill)]) if under_a_root else outside:
            draft.leave_out(f"{plugin.name}, skill {skill.name}", why)
        else:
            skills.append(str(skill))
    texts = [*(each.content for each in plugin.agents), *map(_instructions, plugin.skills)]
    if under_a_root and any(ROOT.encode() in text for text in texts):
        draft.spec["files"].setdefault("readable", ["."]).append(str(plugin.folder))
    for extra in plugin.extras:
        draft.leave_out(f"{plugin.name}, {extra}", "Hookboard has no equivalent.")


def _rooted(document: Document, root: str) -> Document:
    return Document(document.name, document.text.replace(ROOT, root).encode(errors="replace"))


def _instructions(skill: Path) -> bytes:
    return Document.read(skill / "SKILL.md").content
