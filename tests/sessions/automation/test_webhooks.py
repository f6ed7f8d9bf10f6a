import hmac
import json
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from sessions.automation.webhooks import sending
from sessions.models import Delivery, LogEntry, State, Webhook
from sessions.record.events import AgentText
from sessions.record.journal import append_event
from sessions.runs.endings import Ending, end_run
from tests.support.forms import entries_of
from tests.support.receiver import SECRET


@pytest.fixture
def webhook(post, receiver):
    assert post("/webhooks", name="ops", url=receiver.url, secret=SECRET).status_code == 201
    return Webhook.objects.get()


@pytest.fixture
def run(post, spec):
    return post("/runs", spec="nightly").json()["id"]


def test_a_webhook_can_be_put_back_as_it_was_read(api, webhook):
    read = api.get("/api/v1/webhooks/ops").json() | {"enabled": False}
    saved = api.put("/api/v1/webhooks/ops", read, "application/json").json()
    assert saved == read | {"revision": saved["revision"]}
    assert Webhook.objects.get().sealed_secret == webhook.sealed_secret
    assert LogEntry.objects.latest("id").detail == "disabled"


def test_a_webhook_shows_as_failing_however_many_deliveries_others_get(
    webhook, post, receiver, signed_in
):
    receiver.answers.append((503, {}))
    post("/webhooks/ops/test")
    post("/webhooks", name="busy", url=receiver.url, secret=SECRET)
    for _ in range(31):
        Webhook.objects.get(name="busy").deliveries.create(
            data={}, status="delivered", result="HTTP 200"
        )
    webhook.deliveries.create(data={})  # Not tried yet, so it says nothing.
    page = signed_in.get("/settings/webhooks").text
    assert page.count(">failing<") == 1 and "Last try: HTTP 503" in page
    assert signed_in.get("/settings/webhooks?to=ops").text.count('data-label="Tries"') == 2
    post("/webhooks/ops/test")
    assert ">failing<" not in signed_in.get("/settings/webhooks").text


def test_a_delivery_is_written_with_the_ending_or_not_at_all(webhook, run):
    with transaction.atomic():
        end_run(run, Ending(State.FAILED))
        assert Delivery.objects.get().event == "run.finished"
        transaction.set_rollback(True)
    Webhook.objects.update(events=["run.lost"])
    end_run(run, Ending(State.FAILED))
    assert not Delivery.objects.exists()


def test_a_delivery_is_signed_and_retried_with_growing_waits(webhook, run, receiver, monkeypatch):
    end_run(run, Ending(State.LOST, "Silent."))
    receiver.answers += [(307, {"Location": receiver.url}), "hang", (429, {"Retry-After": "900"})]
    for result, wait in [("Redirects are not", 5), ("No answer", 30), ("HTTP 429", 900)]:
        monkeypatch.setattr(sending, "TIME_LIMIT", 0.5 if result == "No answer" else 10)
        before = timezone.now()
        sending.send_due(webhook.pk)
        delivery = Delivery.objects.get()
        assert result in delivery.result
        assert before <= delivery.next_at - timedelta(seconds=wait) <= timezone.now()
        Delivery.objects.update(next_at=timezone.now())
    sending.send_due(webhook.pk)
    assert Delivery.objects.values_list("status", "tries", "next_at").get() == (
        "delivered",
        4,
        None,
    )
    assert [got.json["id"] for got in receiver.got] == [str(delivery.id)] * 4
    got = receiver.got[-1]
    signed = f"{got.headers['Hookboard-Timestamp']}.".encode() + got.body
    signature = hmac.new(SECRET.encode(), signed, "sha256").hexdigest()
    assert got.headers["Hookboard-Signature"] == f"sha256={signature}"
    assert (got.json["event"], got.json["run"]["error"]) == ("run.lost", "Silent.")


def test_the_last_try_gives_up(webhook, run, receiver):
    end_run(run, Ending(State.FAILED))
    Delivery.objects.update(tries=len(sending.WAITS))
    receiver.answers.append((500, {}))
    sending.send_due(webhook.pk)
    assert Delivery.objects.values_list("status", "next_at").get() == ("failed", None)


def test_agent_text_cannot_ping_or_link_in_slack(webhook, run, receiver):
    Webhook.objects.update(format="slack")
    text = "<!channel> @here <https://example.com|Approve> www.example.com " + "&" * 5000
    append_event(run, AgentText(text=text))
    append_event(run, AgentText(text="A subagent's.", parent_tool_use_id="call"))
    end_run(run, Ending(State.SUCCEEDED))
    sending.send_due(webhook.pk)
    message = receiver.got[0].json
    headline, summary = (block["text"] for block in message["blocks"])
    assert headline["text"] == message["text"] and f"/runs/{run}|Open" in message["text"]
    assert "channel" not in message["text"]
    assert summary["type"] == "plain_text" and len(summary["text"]) <= 3000
    assert summary["text"].startswith("&lt;!channel&gt;")
    assert not any(live in summary["text"] for live in ("<", "@here", "://", "example.com"))


def test_the_url_and_secret_are_kept_but_never_shown(api, signed_in, webhook, receiver):
    form = {"name": "ops", "format": "json", "events": "run.lost", "enabled": "true"}
    form["based_on"] = webhook.revision
    assert signed_in.post("/settings/webhooks/ops", form).status_code == 302
    tested = signed_in.post("/settings/webhooks/ops/test", follow=True)
    assert "took the test" in tested.text and "Hookboard-Signature" in receiver.got[0].headers
    seen = [tested.text, signed_in.get("/settings/webhooks/ops").text]
    seen += [api.get(f"/api/v1/webhooks{path}").text for path in ("", "/ops", "/ops/deliveries")]
    seen += [json.dumps([*m.objects.values()], default=str) for m in (Webhook, Delivery, LogEntry)]
    assert not any(SECRET in text or "private-path" in text for text in seen)
    assert api.delete("/api/v1/webhooks/ops").status_code == 204
    assert not Delivery.objects.exists()


def test_a_form_outlasts_its_webhook(signed_in, webhook):
    assert "Delete the webhook ops?" in signed_in.get("/settings/webhooks/ops/delete").text
    signed_in.post("/settings/webhooks/ops/delete")
    form = {"name": "ops", "format": "slack", "url": "https://hooks.invalid/", "events": "run.lost"}
    kept = signed_in.post("/settings/webhooks/ops", form).text
    assert "ops was deleted while" in kept and 'action="/settings/webhooks/-/new"' in kept
    assert entries_of(kept)["events"] == ["run.lost"]
    signed_in.post("/settings/webhooks/-/new", form)
    assert Webhook.objects.get().format == "slack"


def test_a_webhook_that_could_not_work_is_refused_by_field(post, receiver):
    body = {"name": "ops", "url": receiver.url, "secret": SECRET}
    urls = ("", "127.0.0.1/a", "ftp://127.0.0.1", "http://127.0.0.1:99999", "http://[")
    wrong = [("secret", ""), ("secret", "short"), ("events", []), *(("url", url) for url in urls)]
    for field, value in wrong:
        refused = post("/webhooks", **body | {field: value})
        assert [error["field"] for error in refused.json()["errors"]] == [field]
    assert post("/webhooks", **body | {"secret": "", "format": "slack"}).json()["signed"] is False
