"""The Import pages: choose a source, see what it would do, and apply exactly that."""

import json
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.ui.editing import form_page
from dashboard.ui.rendering.diffs import diff
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict, HookboardError, Invalid
from sessions.configuration.claude_code.project import (
    AGENTS,
    SERVERS,
    SETTINGS,
    Project,
    is_claude_code,
)
from sessions.configuration.claude_code.services import (
    convert_project,
    project_under_a_root,
    with_plugins_under_a_root,
)
from sessions.configuration.files.file import ConfigFile, Document
from sessions.configuration.files.parsing import MAX_BYTES
from sessions.configuration.files.preview import Incoming
from sessions.configuration.files.tidy import as_yaml, tidy_file
from sessions.configuration.importing import apply_import, preview_import
from sessions.configuration.secrets import current_masker

_UPLOADS = {"settings": SETTINGS[0], "local": SETTINGS[1], "servers": SERVERS}


@form_page
def from_file(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "importing/file.html")
    document = Document.pasted("pasted", request.POST.get("content", ""))
    if upload := next(iter(request.FILES.getlist("file")), None):
        document = Document(str(upload.name), upload.read(MAX_BYTES + 1))

    def read() -> Incoming:
        if not document.content.strip():
            raise HookboardError("Choose a file or paste its text.")
        if is_claude_code(document.data()):
            raise HookboardError("This is one of Claude Code's files. Use the tab for those.")
        return Incoming(document.config(), document)

    too_large = upload and len(document.content) > MAX_BYTES
    content = request.POST.get("content", "") if too_large else document.text
    return _previewed(request, "importing/file.html", read, content=content)


@form_page
def from_claude_code(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "importing/claude_code.html", {"uploads": _UPLOADS})
    name = request.POST.get("name", "")
    return _previewed(
        request,
        "importing/claude_code.html",
        lambda: convert_project(project=_project(request), name=name),
        uploads=_UPLOADS,
    )


@require_POST
def apply(request: SignedInRequest) -> HttpResponse:
    try:
        config = ConfigFile.parse(json.loads(request.POST.get("config", "")))
    except (ValueError, Invalid):
        messages.error(request, "That preview can no longer be applied. Make another.")
        return redirect("import")
    incoming = Incoming(config)
    try:
        digest = request.POST.get("digest", "")
        done = apply_import(incoming=incoming, author=request.user, digest=digest)
    except HookboardError as error:
        return _previewed(
            request,
            "importing/file.html",
            lambda: incoming,
            content=as_yaml(tidy_file(config)),
            outdated=isinstance(error, Conflict),
        )
    messages.success(request, f"Imported: {done.tally}.")
    if config.baseline is not None and not config.specs:
        return redirect("baseline")
    if len(config.specs) == 1:
        return redirect("spec", config.specs[0].name)
    return redirect("specs" if config.specs else "hooks")


def _project(request: HttpRequest) -> Project:
    documents = [
        Document(_UPLOADS.get(field, f"{AGENTS}{upload.name}"), upload.read(MAX_BYTES + 1))
        for field in (*_UPLOADS, "agents")
        for upload in request.FILES.getlist(field)
    ]
    folder = request.POST.get("folder", "").replace("\0", "").strip()
    plugins = request.POST.get("plugins", "").strip().splitlines()
    if plugins and not folder and not documents:
        folder = plugins[0].strip()
    if bool(folder) == bool(documents):
        raise HookboardError("Either choose the project's files or give its folder.")
    project = project_under_a_root(folder=folder) if folder else Project("claude-code", documents)
    return with_plugins_under_a_root(project=project, folders=plugins)


def _previewed(
    request: SignedInRequest, template: str, read: Callable[[], Incoming], **context: Any
) -> HttpResponse:
    status = 409 if context.get("outdated") else 200
    try:
        incoming = read()
        preview = preview_import(incoming=incoming, author=request.user)
    except HookboardError as error:
        problems = error.problems if isinstance(error, Invalid) else {(): str(error)}
        faults = [[".".join(map(str, where)), what] for where, what in problems.items()]
        context["faults"] = current_masker().value(faults)
        # htmx shows no answer whose status is an error.
        status = 200 if "HX-Request" in request.headers else 422
    else:
        context |= {
            "preview": preview,
            "config": json.dumps(tidy_file(incoming.config)),
            "changes": [
                (change, {"style": "diff", "lines": diff(change.before, change.after)})
                for change in preview.changes
            ],
        }
    return render(request, template, context, status=status)
