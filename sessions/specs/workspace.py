"""Where a spec's workspace comes from."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from hooks_registry.registry.schema import Lines, Schema
from hooks_registry.registry.typed_entries import unquoted
from sessions.specs.field_types import API_KEY_SECRET, variable_name
from sessions.specs.git_address import GitAddress, clean_ref, clean_url
from sessions.specs.url_patterns import clean_pattern, matched_url, repository_of, same_repository

_GIT: dict[str, Any] = {"only_when": {"source": "git"}}
_MOST_URLS = 500
_HOST_KEY = re.compile(r"(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[A-Za-z0-9+/]+=*)(?:\s|$)")


def _quoted(value: Any) -> Any:
    if isinstance(value, int | float):
        raise ValueError("Put this in quotes: YAML reads 1.10 as the number 1.1.")
    return value


Ref = Annotated[str, BeforeValidator(_quoted), AfterValidator(clean_ref)]
"""A branch, tag or commit. Empty stands for the default."""


class Workspace(Schema):
    source: Literal["empty", "git", "copy", "in_place"] = Field(
        "empty",
        description="An empty folder, a clone, a copy of a folder, or the folder itself.",
    )
    path: str | None = Field(
        None,
        title="Folder",
        description="On the worker's machine, under an allowed workspace root.",
        max_length=1000,
        validate_default=True,
        json_schema_extra={"only_when": {"source": ["copy", "in_place"]}},
    )
    url: str | None = Field(
        None,
        title="Repository URL",
        description="HTTPS or SSH, with no token in it.",
        examples=["https://github.com/team/project.git"],
        max_length=1000,
        validate_default=True,
        json_schema_extra=_GIT,
    )
    other_urls: Lines = Field(
        [],
        title="Other repositories",
        description="What a launch may choose instead. They get the credential, as submodules "
        "too. A * stands for any part of one name in the path.",
        examples=[["https://github.com/team/*"]],
        max_length=_MOST_URLS,
        json_schema_extra=_GIT,
    )
    ref: Ref | None = Field(
        None,
        title="Branch, tag or commit",
        description="By default, the default branch. A launch can choose another.",
        json_schema_extra=_GIT,
    )
    submodules: bool = Field(
        True,
        description="Clone them too. The transcript names any left out.",
        json_schema_extra=_GIT,
    )
    lfs: bool = Field(
        True,
        title="Git LFS content",
        description="Download it. Otherwise, LFS files hold their pointers.",
        json_schema_extra=_GIT,
    )
    credential: str | None = Field(
        None,
        description="The name of a stored secret that holds a token, or a deploy key for SSH. "
        "The agent never gets it.",
        examples=["GIT_TOKEN"],
        json_schema_extra=_GIT,
    )
    push_credential: str | None = Field(
        None,
        description="The secret that Push branch uses, if the credential may only read.",
        json_schema_extra=_GIT,
    )
    forge: Literal["github", "gitlab", "gitea"] | None = Field(
        None,
        description="For pull requests, if the host's name does not tell. Forgejo counts as gitea.",
        json_schema_extra=_GIT,
    )
    username: str | None = Field(
        None,
        title="User name",
        description="Only if the token needs one, as a GitLab deploy token does.",
        max_length=200,
        json_schema_extra=_GIT,
    )
    host_keys: Lines = Field(
        [],
        title="SSH host keys",
        description="For an SSH URL: the server's public keys, as ssh-keyscan prints them.",
        max_length=50,
        validate_default=True,
        json_schema_extra=_GIT,
    )

    @field_validator("path")
    @classmethod
    def _folder(cls, path: str | None, info: ValidationInfo) -> str | None:
        path = unquoted(path or "") or None
        source = info.data.get("source")
        if source in ("copy", "in_place") and not (path and path.startswith(("/", "~"))):
            raise ValueError("Give the folder's full path, starting with / or ~.")
        if source in ("empty", "git") and path:
            raise ValueError("Only a copy or in_place workspace has a path. Change the source.")
        return path

    @field_validator(
        "url",
        "other_urls",
        "ref",
        "credential",
        "push_credential",
        "forge",
        "username",
        "host_keys",
    )
    @classmethod
    def _only_for_git(cls, value: Any, info: ValidationInfo) -> Any:
        value = (value.strip() or None) if isinstance(value, str) else value
        if value and info.data.get("source", "git") != "git":
            raise ValueError("Only a git workspace has this. Set source to git to use it.")
        return value

    @field_validator("url")
    @classmethod
    def _repository(cls, url: str | None, info: ValidationInfo) -> str | None:
        if not url and info.data.get("source") == "git":
            raise ValueError("Give the repository's URL.")
        return url and clean_url(url)

    @field_validator("other_urls")
    @classmethod
    def _patterns(cls, patterns: list[str]) -> list[str]:
        return list(dict.fromkeys(map(clean_pattern, patterns)))

    @field_validator("credential", "push_credential")
    @classmethod
    def _names_a_secret(cls, name: str | None) -> str | None:
        if name == API_KEY_SECRET:
            raise ValueError(f"{API_KEY_SECRET} is the model's key. Store another for git.")
        try:
            return name and variable_name(name)
        except ValueError:
            # Not repeated, as it may be the token itself.
            raise ValueError("Give a stored secret's name, such as GIT_TOKEN.") from None

    @field_validator("username")
    @classmethod
    def _one_line(cls, name: str | None) -> str | None:
        if name and (":" in name or not name.isprintable()):
            raise ValueError("A user name is one line, without a colon.")
        return name

    @field_validator("host_keys")
    @classmethod
    def _public_keys(cls, lines: list[str], info: ValidationInfo) -> list[str]:
        found = [_HOST_KEY.search(line) for line in lines if not line.startswith("#")]
        if not all(found):
            raise ValueError("Give whole public keys, such as ssh-ed25519 AAAA…, one a line.")
        for url in (info.data.get("url"), *info.data.get("other_urls", ())):
            if url and not found and (address := GitAddress.of(url)).scheme == "ssh":
                raise ValueError(
                    f"An SSH URL needs the server's keys. Run ssh-keyscan {address.host}, "
                    "compare them with those that the forge publishes, and paste them here."
                )
        return [f"{key[1]} {key[2]}" for key in found if key]

    def permitted_url(self, url: str) -> str | None:
        """May a run use this repository, with the credential? If so, the spelling to give git."""
        if self.url and same_repository(self.url, url):
            return self.url
        return next(filter(None, (matched_url(each, url) for each in self.other_urls)), None)

    def at(self, url: str) -> "Workspace | None":
        """This workspace on the repository at `url`, or None if it does not permit that one."""
        permitted = self.permitted_url(url)
        if permitted is None or self.url is None:
            return None
        if permitted == self.url:
            return self
        # The spec's own repository may be a submodule of the chosen one. Its ref stays behind.
        others = self.other_urls
        if "*" not in self.url and repository_of(self.url) and len(others) < _MOST_URLS:
            others = list(dict.fromkeys([*others, self.url]))
        return self.model_copy(update={"url": permitted, "other_urls": others, "ref": None})

    @property
    def folder(self) -> str | None:
        """The folder on the worker's machine that must be under an allowed root, if any."""
        if self.url and (address := GitAddress.of(self.url)).scheme == "file":
            return address.path
        return self.path

    @property
    def api_credential(self) -> str:
        """The secret for the forge's API, if any: the likelier to have rights beyond cloning."""
        return self.push_credential or self.credential or ""

    @property
    def secrets_used(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.credential, self.push_credential))))

    def refuse_sharing(self, given_to_the_agent: Iterable[str]) -> None:
        """Raise ValueError if Bash or an MCP server would get the credential for git."""
        for name in given_to_the_agent:
            if name in self.secrets_used:
                raise ValueError(
                    f"{name} is the repository's credential, which Bash and MCP servers never "
                    "get. Store another secret for them."
                )
