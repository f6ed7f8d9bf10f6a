import uuid

import pytest

from hooks_registry.errors import Invalid
from sessions.configuration.secrets import current_masker, put_secret, secret_values
from sessions.configuration.specs import create_spec
from sessions.models import RetiredSecret, Secret
from sessions.specs.definition import SpecDefinition
from tests.support.agent import call
from tests.support.stack import accepted


def test_a_follow_up_shows_no_replaced_or_deleted_value(stack):
    old, gone, new = (uuid.uuid4().hex for _ in range(3))
    for name, value in ("ROTATED", old), ("GONE", gone):
        accepted(stack.api.put(f"/secrets/{name}", json={"value": value}))
    read = call("Read", file_path="{workspace}/config")
    steps = [call("Write", file_path="{workspace}/config", content="empty")]
    run = stack.launch(steps, {"tools": ["Read", "Write"]}, [{"kind": "secret_guard"}])
    run.wait("succeeded")
    (run.workspace / "config").write_text(f"{old} {gone}\n")
    accepted(stack.api.put("/secrets/ROTATED", json={"value": new}))
    for name in "GONE", "ROTATED":
        accepted(stack.api.delete(f"/secrets/{name}"))
    run.rescript([*steps, {"say": "Done."}, read, {"say": f"It was {old}, and then {new}."}])
    run.post("messages", text=f"Is it {gone}?")
    run.wait("succeeded")

    file = accepted(stack.api.get(f"/runs/{run.id}/files/config")).text
    assert file == "[secret:ROTATED] [secret:GONE]\n"
    assert file.strip() in run.results()[-1]
    record = str([run.events(), run.transcript()])
    assert "It was [secret:ROTATED], and then [secret:ROTATED]." in record
    assert not [value for value in (old, gone, new) if value in record]


def test_each_earlier_api_key_stays_masked_and_only_the_last_is_used(signed_in):
    for key in "first-key", "second-key", "second-key", "third-key":
        signed_in.post("/settings/key", {"value": key})
    assert secret_values() == {"ANTHROPIC_API_KEY": "third-key"}
    signed_in.post("/settings/secrets/ANTHROPIC_API_KEY/delete")
    assert secret_values() == {}
    masked = current_masker().value(["first-key", "second-key", "third-key"])
    assert masked == ["[secret:ANTHROPIC_API_KEY]"] * 3
    assert "3 earlier values stay masked" in signed_in.get("/settings").text


def test_an_admin_can_stop_masking_a_word_that_was_stored_by_mistake(admin, signed_in):
    for value in "production", "the-real-token":
        put_secret(name="TOKEN", value=value, author=admin)
    spec = SpecDefinition(name="deploy", prompt="Deploy to production.")
    with pytest.raises(Invalid, match="stop masking it in Settings"):
        create_spec(definition=spec, author=admin)
    answers = [signed_in.post("/settings/secrets/TOKEN/forget").status_code for _ in range(2)]
    assert answers == [302, 404]
    create_spec(definition=spec, author=admin)
    assert current_masker().text("production the-real-token") == "production [secret:TOKEN]"


def test_secrets_that_a_lost_key_sealed_can_be_replaced(admin):
    Secret.objects.create(name="TOKEN", sealed_value="sealed by a lost key", author=admin)
    put_secret(name="TOKEN", value="typed-again", author=admin)
    assert RetiredSecret.objects.exists()
    assert current_masker().text("typed-again") == "[secret:TOKEN]"
