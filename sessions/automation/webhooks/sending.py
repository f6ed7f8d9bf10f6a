"""Sends each webhook delivery at least once. Several processes may do so at once."""

import asyncio
import hmac
import json
import logging
import threading
import time
from datetime import timedelta

import httpx
from django.db import Error as DatabaseError
from django.db import connections
from django.db.models import QuerySet
from django.utils import timezone

from hooks_registry.errors import HookboardError
from sessions.automation.webhooks.slack import slack_message
from sessions.base.encryption import unseal
from sessions.base.periodic import repeat
from sessions.models import Delivery

logger = logging.getLogger(__name__)

TIME_LIMIT = 10.0
WAITS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600)
"""Seconds before each further try."""
KEPT = timedelta(days=30)
_LEASE = timedelta(minutes=1)
"""After this, a delivery whose sender has died is taken again."""


def start() -> None:
    senders: dict[int, threading.Thread] = {}

    def wake_senders() -> None:
        # A thread for each webhook, so that a slow receiver delays only its own deliveries.
        for pk in _due().values_list("webhook_id", flat=True).distinct():
            if pk not in senders or not senders[pk].is_alive():
                senders[pk] = threading.Thread(target=_sender, args=[pk], daemon=True)
                senders[pk].start()

    repeat(wake_senders, every=timedelta(seconds=1), until=threading.Event())
    repeat(_forget_old, every=timedelta(hours=1), until=threading.Event())


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(next_at__lte=timezone.now(), webhook__enabled=True)


def _forget_old() -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - KEPT).delete()


def _sender(webhook_id: int) -> None:
    try:
        send_due(webhook_id)
    except DatabaseError as error:
        logger.warning("A delivery will be tried again: %r", error)
    finally:
        connections.close_all()


def send_due(webhook_id: int) -> None:
    while delivery := _due().filter(webhook_id=webhook_id).order_by("created_at").first():
        untaken = Delivery.objects.filter(pk=delivery.pk, next_at=delivery.next_at)
        delivery.tries += 1
        if untaken.update(next_at=timezone.now() + _LEASE, tries=delivery.tries):
            send(delivery)


def send(delivery: Delivery, *, retry: bool = True) -> None:
    """Sends the delivery once and stores the result. `delivery.tries` already counts this try."""
    delivered, result, asked_wait = _try(delivery)
    status, next_at = Delivery.Status.DELIVERED if delivered else Delivery.Status.FAILED, None
    if not delivered and retry and delivery.tries <= len(WAITS):
        wait = max(WAITS[delivery.tries - 1], min(asked_wait, WAITS[-1]))
        status, next_at = Delivery.Status.PENDING, timezone.now() + timedelta(seconds=wait)
    own = Delivery.objects.filter(pk=delivery.pk, tries=delivery.tries)
    own.update(status=status, result=result, next_at=next_at)
    delivery.status, delivery.result, delivery.next_at = status, result, next_at


def _try(delivery: Delivery) -> tuple[bool, str, int]:
    """Makes one request. An error's message is not kept, since it may contain the URL."""
    try:
        response = asyncio.run(_post(_request(delivery)))
    except HookboardError as error:
        return False, str(error), 0
    except TimeoutError:
        return False, f"No answer within {TIME_LIMIT:g} seconds.", 0
    except httpx.ConnectError:
        return False, "Could not connect. Check the host, its port and its certificate.", 0
    except Exception as error:
        return False, f"The request failed ({type(error).__name__}).", 0
    note = ". Redirects are not followed." if response.is_redirect else ""
    wait = response.headers.get("Retry-After", "")
    seconds = int(wait[:9]) if wait.isdecimal() else 0
    return response.is_success, f"HTTP {response.status_code}{note}", seconds


def _request(delivery: Delivery) -> httpx.Request:
    webhook, now = delivery.webhook, str(int(time.time()))
    if webhook.format == "slack":
        message = slack_message(delivery.event, delivery.data)
    else:
        when = delivery.created_at.isoformat()
        message = {"id": str(delivery.id), "event": delivery.event, "at": when, **delivery.data}
    body = json.dumps(message).encode()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Hookboard",
        "Hookboard-Delivery": str(delivery.id),
        "Hookboard-Event": delivery.event,
        "Hookboard-Timestamp": now,
    }
    if webhook.sealed_secret:
        key = unseal(webhook.sealed_secret).encode()
        signature = hmac.digest(key, f"{now}.".encode() + body, "sha256").hex()
        headers["Hookboard-Signature"] = f"sha256={signature}"
    return httpx.Request("POST", unseal(webhook.sealed_url), content=body, headers=headers)


async def _post(request: httpx.Request) -> httpx.Response:
    # httpx limits each read, so only an outer limit stops a receiver that trickles its answer.
    proxied = request.url.host not in ("localhost", "127.0.0.1", "::1")
    async with httpx.AsyncClient(trust_env=proxied, timeout=None) as client:
        async with asyncio.timeout(TIME_LIMIT):
            response = await client.send(request, stream=True, follow_redirects=False)
        await response.aclose()
    return response
