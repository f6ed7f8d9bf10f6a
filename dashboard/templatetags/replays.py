"""The card by which a hook's or a spec's form starts a replay."""

from typing import Any

from django import template
from django.db.models import Count

from sessions.models import Spec

register = template.Library()


@register.inclusion_tag("replays/offer.html")
def replay_offer(what: str, form_id: str, stored: str = "") -> dict[str, Any]:
    """`what` is hook or spec, and `stored` the name of the one that the form was opened on."""
    specs = Spec.objects.active().annotate(run_count=Count("runs")).filter(run_count__gt=0)
    active = Spec.objects.active()
    own = active.filter(hooks__name=stored) if what == "hook" else active.filter(name=stored)
    likely = specs.filter(id__in=own).first() or specs.order_by("-run_count").first()
    return {
        "specs": specs,
        "likely": likely,
        "route": f"replay_{what}",
        "form_id": form_id,
        "stored": stored,
    }
