from django.http import HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest

from dashboard.ui.signed_in import SignedInRequest
from sessions.review.metrics import Metrics


@never_cache
@require_safe
def metrics(request: SignedInRequest) -> HttpResponse:
    text = generate_latest(Metrics(request.user))
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")
