import pytest

from sessions.models import Run, Spec


@pytest.fixture
def send(api):
    """send("POST", "/hooks", body, expect=201) gives the answer's JSON."""

    def send(method, route, body=None, *, expect=200, **query):
        request = getattr(api, method.lower())
        content = {} if body is None else {"data": body, "content_type": "application/json"}
        response = request(f"/api/v1{route}", query_params=query, **content)
        assert response.status_code == expect, response.content
        return response.json() if response.content else None

    return send


@pytest.fixture
def wrong_fields(send):
    def wrong_fields(method, route, body=None, **query):
        refusal = send(method, route, body, expect=422, **query)
        return {problem["field"]: problem["message"] for problem in refusal["errors"]}

    return wrong_fields


@pytest.fixture
def launch(send):
    """Queues a scripted run. The test's transaction never commits, so no task is sent."""

    def launch(spec="demo", prompt="Go.", **definition):
        if not Spec.objects.filter(name=spec).exists():
            send("PUT", f"/specs/{spec}", {"script": [{"say": "Hi."}], **definition}, expect=201)
        answer = send("POST", "/runs", {"spec": spec, "prompt": prompt}, expect=201)
        return Run.objects.get(id=answer["id"])

    return launch
