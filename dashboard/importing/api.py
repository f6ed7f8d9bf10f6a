from typing import TYPE_CHECKING, Self

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from ninja import Router
from pydantic import Field, field_validator, model_validator

from dashboard.api.files import gives
from dashboard.api.schemas import PlainText
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.registry.schema import Schema
from sessions.configuration import importing
from sessions.configuration.claude_code import services as claude_code
from sessions.configuration.claude_code.project import AGENTS, SERVERS, SETTINGS, Project
from sessions.configuration.files.file import Document
from sessions.configuration.files.preview import Incoming, Preview

if TYPE_CHECKING:
    from hooks_registry.models import Actor

router = Router(tags=["Configuration"])

_YAML = "application/yaml"


class Options(Schema):
    dry_run: bool = Field(False, description="Only say what would be done.")
    digest: str | None = Field(None, description="A dry run's. Gives 409 if it no longer holds.")

    def carry_out(self, incoming: Incoming, author: "Actor") -> Preview:
        if self.dry_run:
            return importing.preview_import(incoming=incoming, author=author)
        return importing.apply_import(incoming=incoming, author=author, digest=self.digest)


class FileBody(Options):
    content: str = Field(description="The text of a YAML or JSON file of hooks and specs.")


class ProjectBody(Options):
    name: str = Field("", description="The spec's. By default, the folder's.")
    files: dict[str, str] = Field({}, description="Texts by their paths in the project.")
    folder: str = Field("", description="In place of files: a folder under an allowed root.")
    plugins: list[str] = Field([], description="Folders of plugins to add, under an allowed root.")

    @field_validator("files")
    @classmethod
    def _known(cls, files: dict[str, str]) -> dict[str, str]:
        for path in files:
            if path not in (*SETTINGS, SERVERS) and not path.startswith(AGENTS):
                raise ValueError(f"{path} is not {', '.join(SETTINGS)}, {SERVERS} or in {AGENTS}.")
        return files

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.files) == bool(self.folder):
            raise ValueError("Give either files or a folder.")
        return self

    def project(self) -> Project:
        if self.folder:
            return claude_code.project_under_a_root(folder=self.folder)
        return Project("claude-code", [Document(k, v.encode()) for k, v in self.files.items()])


@router.get("/export", openapi_extra=gives(_YAML))
def export_configuration(
    request: SignedInRequest, spec: PlainText | None = None, baseline: bool = False
) -> HttpResponse:
    """All hooks and specs and the baseline, or only one `spec` or the `baseline` with its hooks."""
    name = spec or ("baseline" if baseline else "hookboard")
    return HttpResponse(
        importing.export_configuration(spec=spec, baseline=baseline, viewer=request.user),
        content_type=f"{_YAML}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.yaml")},
    )


@router.post("/import", response=Preview)
def import_configuration(request: SignedInRequest, body: FileBody) -> Preview:
    """Creates and replaces by name, all or nothing. Deletes nothing."""
    document = Document.pasted("content", body.content)
    return body.carry_out(Incoming(document.config(), document), request.user)


@router.post("/import/claude-code", response=Preview)
def import_claude_code(request: SignedInRequest, body: ProjectBody) -> Preview:
    """Makes one spec with its hooks, and lists what could not be carried over."""
    project = claude_code.with_plugins_under_a_root(project=body.project(), folders=body.plugins)
    incoming = claude_code.convert_project(project=project, name=body.name)
    return body.carry_out(incoming, request.user)
