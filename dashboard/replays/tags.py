"""The card by which a hook's or a spec's form starts a replay."""

from typing import Any

from django import template
from django.db.models import Q

from sessions.configuration.baseline import current_baseline
from sessions.configuration.specs import list_specs, specs_with_run_counts

register = template.Library()


@register.inclusion_tag("replays/offer.html", takes_context=True)
def replay_offer(context: Any, what: str, form_id: str, stored: str = "") -> dict[str, Any]:
    """`what` is hook or spec, and `stored` the name of the one that the form was opened on."""
    viewer = context["user"]
    users = list(list_specs(viewer=viewer).filter(hooks__name=stored)) if what == "hook" else []
    # A hook's own specs are offered even without runs, since "Save and enforce" goes by the choice.
    counted = specs_with_run_counts(viewer=viewer)
    specs: list[Any] = list(
        counted.filter(Q(run_count__gt=0) | Q(pk__in=[spec.pk for spec in users]))
    )
    carried, named = context.get("carried"), context["request"].GET.get("spec")

    def fit(spec: Any) -> tuple[int, ...]:
        uses = [use for use in spec.definition.hooks if use.name == stored] if spec in users else []
        return (
            what == "spec" and spec.name == stored,
            spec.pk == carried.run.spec_id if carried else spec.name == named,
            any(not use.observe for use in uses),
            bool(uses),
            spec.run_count,
        )

    return {
        "specs": specs if any(spec.run_count for spec in specs) else [],
        "likely": max(specs, key=fit, default=None),
        "users": [spec.name for spec in users],
        "in_baseline": what == "hook" and stored in current_baseline().names,
        "route": f"replay_{what}",
        "form_id": form_id,
        "stored": stored,
    }
