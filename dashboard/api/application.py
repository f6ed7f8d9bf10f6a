"""The API, put together. Sign-in and CSRF are checked before it, by `SignInMiddleware`."""

from importlib.metadata import version
from typing import Any, NoReturn

from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationErrorContext
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from dashboard.api.errors import handle
from dashboard.api.openapi import complete
from dashboard.api.schemas import JsonParser
from hooks_registry.errors import Invalid


class Api(NinjaAPI):
    def validation_error_from_error_contexts(
        self, error_contexts: list[ValidationErrorContext[Any]]
    ) -> NoReturn:
        found = (Invalid.from_validation(each.pydantic_validation_error) for each in error_contexts)
        # A location starts with the route's parameter, such as `body`, which clients never type.
        raise Invalid({at[1:] or at: what for each in found for at, what in each.problems.items()})

    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        document = super().get_openapi_schema(**options)
        complete(document)
        return document


api = Api(
    title="Hookboard",
    version=version("hookboard"),
    description="Compose hooks, launch guarded agent runs and review what was denied.",
    urls_namespace="api",
    parser=JsonParser(),
    # The bundled viewers need inline styles, which the content security policy forbids.
    docs_url=None,
)
api.add_exception_handler(Exception, handle)
api.add_exception_handler(HttpError, handle)
for feature in (
    *("replays", "hooks", "specs", "importing", "runs", "changes", "denials", "approvals"),
    *("search", "overview", "tuning", "administration", "accounts", "schedules", "webhooks"),
    *("baseline", "budgets", "terminal", "pull_requests"),
):
    api.add_router("", f"dashboard.{feature}.api.router")
api.add_router("", "dashboard.terminal.login_api.router")
