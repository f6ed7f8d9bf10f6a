"""The Overview page."""

from datetime import timedelta
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from dashboard.overview.charts import Layer, chart
from dashboard.runs.tags import decider, dollars, elapsed
from dashboard.ui.signed_in import SignedInRequest
from dashboard.ui.url_filters import UrlFilters
from sessions.review.overview.services import Period, Series, get_overview

_HOOK_TONES = ("first", "second", "third", "fourth", "fifth")
_WAIT_TONES = ("short", "longer", "longest", "failed")


def _count(amount: float) -> str:
    return f"{amount:,.0f}"


def _link(page: str, **filters: str) -> str:
    return f"{reverse(page)}?{urlencode({key: v for key, v in filters.items() if v})}"


def _denial_layers(denials: list[Series], within: dict[str, str]) -> list[Layer]:
    layers = [
        Layer(f"By {decider(each.name[1:])}", tone, each.values)
        if each.name.startswith("@")
        else Layer(each.name, tone, each.values, _link("denials", hook=each.name, **within))
        for each, tone in zip(denials, _HOOK_TONES, strict=False)
    ]
    if rest := [each.values for each in denials[len(layers) :]]:
        sums = [sum(step) for step in zip(*rest, strict=True)]
        layers.append(Layer(f"{len(rest)} more", "cancelled", sums, _link("denials", **within)))
    return layers


@require_safe
def page(request: SignedInRequest) -> HttpResponse:
    filters = UrlFilters(request, Period)
    period = filters.lenient_query()
    found = get_overview(period=period, viewer=request.user)
    runs, denials, waits = (
        sum(each.total for each in group) for group in (found.runs, found.denials, found.waits)
    )
    within = {"spec": period.spec, "since": str(found.starts[0])}
    within["scripted"] = "" if period.scripted else "false"
    endings = [
        Layer(s.name.capitalize(), s.name, s.values, _link("runs", state=s.name, **within))
        for s in found.runs
    ]
    lengths = [Layer(s.name, t, s.values) for s, t in zip(found.waits, _WAIT_TONES, strict=True)]
    cost, mean = found.cost_usd, found.mean_wait_seconds
    wait = "" if mean is None else f"{elapsed(timedelta(seconds=mean))} to answer on average"
    panels = [
        {
            "title": "Runs by ending",
            "figure": _count(runs),
            "remark": f"{found.runs[0].total / runs:.0%} succeeded" if runs else "",
            "chart": chart(found.starts, endings, _count),
            "nothing": "No run ended.",
        },
        {
            "title": "Denials by hook",
            "figure": _count(denials),
            "remark": f"of {found.decisions:,} decisions" if found.decisions > 1 else "",
            "chart": chart(found.starts, _denial_layers(found.denials, within), _count),
            "nothing": "No call was denied.",
        },
        {
            "title": "Approval waits",
            "figure": f"{waits:,.0f} asked",
            "remark": wait,
            "chart": chart(found.starts, lengths, _count),
            "nothing": "Nobody was asked.",
        },
        {
            "title": "Cost",
            "figure": dollars(cost.total),
            "remark": f"{dollars(cost.total / period.days)} a day on average" if cost.total else "",
            "chart": chart(found.starts, [Layer("Cost", "first", cost.values)], dollars, 0.01),
            "nothing": "Nothing was spent.",
        },
    ]
    context = {
        "period": period,
        "problems": filters.problems,
        "overview": found,
        "panels": panels if runs or found.decisions or waits or cost.total else [],
        "step": "day" if found.step_days == 1 else "week",
        "people_total": sum(each.cost_usd for each in found.cost_by_person),
        "runs_link": _link("runs", **within),
        "download_query": urlencode(period.model_dump()),
        "specs": filters.spec_names(),
        "periods": sorted({7, 30, 90, 364, period.days}),
    }
    return render(request, "overview/index.html", context, status=filters.status)
