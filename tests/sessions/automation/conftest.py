import pytest

from sessions.configuration.specs import create_spec
from sessions.specs.definition import SpecDefinition
from tests.support.receiver import receiving


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def spec(admin):
    body = {"name": "nightly", "prompt": "Look.", "script": [{"say": "Done."}]}
    definition = SpecDefinition.parse(body | {"limits": {"daily_budget_usd": 1}})
    return create_spec(definition=definition, author=admin)


@pytest.fixture
def post(api):
    def post(path, headers=None, **body):
        return api.post(f"/api/v1{path}", body, "application/json", headers=headers)

    return post
