"""The API, put together. Sign-in and CSRF are checked before it, by `SignInMiddleware`."""

from importlib.metadata import version
from typing import Any, NoReturn

from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationErrorContext
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from dashboard.accounts import api as people
from dashboard.administration import disk_api, roots_api, secrets_api, workers_api
from dashboard.api.errors import handle
from dashboard.api.inputs import JsonParser
from dashboard.api.openapi import complete
from dashboard.approvals import api as approvals
from dashboard.approvals import history_api
from dashboard.changes import api as changes
from dashboard.changes import pushes_api
from dashboard.denials import api as denials
from dashboard.denials import groups_api
from dashboard.hooks import api as hooks
from dashboard.hooks import kinds_api
from dashboard.importing import api as configuration
from dashboard.overview import api as overview
from dashboard.replays import api as replays
from dashboard.runs import api as runs
from dashboard.runs import downloads_api, events_api
from dashboard.schedules import api as schedules
from dashboard.search import api as search
from dashboard.specs import api as specs
from dashboard.tuning import api as tuning
from dashboard.webhooks import api as webhooks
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
for resource in (
    replays,
    hooks,
    kinds_api,
    specs,
    configuration,
    runs,
    events_api,
    downloads_api,
    changes,
    denials,
    groups_api,
    approvals,
    history_api,
    search,
    overview,
    pushes_api,
    tuning,
    secrets_api,
    roots_api,
    workers_api,
    disk_api,
    people,
    schedules,
    webhooks,
):
    api.add_router("", resource.router)
