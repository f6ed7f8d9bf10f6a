"""A whole form: opened on a value, filled in by a person, and shown again with its problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from django.http import HttpRequest

from dashboard.ui.forms.control import ABSENT, Bound, Entries, Problems
from dashboard.ui.forms.groups import GroupControl
from hooks_registry.errors import HookboardError, Invalid
from sessions.models.revisions import Outdated


class Form:
    """A form made of controls that are derived from a Pydantic schema. Not a Django form."""

    def __init__(
        self, controls: GroupControl, stored: Any = ABSENT, entries: Entries | None = None
    ):
        self.controls, self.stored = controls, stored
        self.entries = controls.write(stored, "") if entries is None else entries
        self.problems: Problems = {}
        self.outdated = False

    @classmethod
    def of(cls, request: HttpRequest, controls: GroupControl, stored: Any = ABSENT) -> "Form":
        posted = dict(request.POST.lists()) if request.method == "POST" else None
        return cls(controls, stored, posted)

    def data(self) -> dict[str, Any]:
        """What was filled in, for the schema to validate."""
        return dict(self.controls.read(self.entries, "", self.stored))

    @contextmanager
    def catching(self, field: str = "") -> Iterator[None]:
        """Turns a refusal into problems. One that names no field is shown at `field`."""
        try:
            yield
        except Invalid as error:
            self.problems = error.problems
        except Outdated as error:
            self.problems, self.outdated = {(): str(error)}, True
        except HookboardError as error:
            self.problems = {(field,) if field else (): str(error)}

    @property
    def status(self) -> int:
        return 422 if self.problems else 200

    @cached_property
    def root(self) -> Bound:
        return self.controls.bind(self.entries, "", self.problems)

    @property
    def fields(self) -> dict[str, Bound]:
        return self.root.children

    @property
    def faults(self) -> list[tuple[str, str, str]]:
        return list(self.root.faults())
