"""The Search page, and finding inside a run."""

from uuid import UUID

from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.runs import entries
from dashboard.runs.entries import event_url
from dashboard.ui.signed_in import SignedInRequest
from dashboard.ui.url_filters import UrlFilters
from hooks_registry.facts.tools import TOOLS
from sessions.review.digest.words import phrases
from sessions.review.search.services import Search, find_in_run, search_transcripts
from sessions.runs.queries import get_run

KINDS = {
    "prompt": "Prompt",
    "text": "Agent text",
    "input": "Input",
    "reason": "Reason",
    "result": "Result",
}


@require_safe
def page(request: SignedInRequest) -> HttpResponse:
    filters = UrlFilters(request, Search)
    search = filters.lenient_query()
    hits = search_transcripts(search=search, viewer=request.user)
    found_tools = {hit.event.data.get("tool_name") or "" for hit in hits.items}
    context = {
        "search": search,
        "problems": filters.problems,
        "has_words": bool(phrases(search.q)),
        "narrows": search.kind or search.spec or search.tool or search.run or search.days,
        "hits": hits,
        "rows": [(hit, KINDS[hit.kind], event_url(hit.event, search.q)) for hit in hits.items],
        "kinds": KINDS,
        "specs": filters.spec_names(),
        "tools": sorted({*TOOLS, "Agent", search.tool, *found_tools} - {""}),
        "periods": sorted({1, 7, 30, 90, search.days or 1}),
    }
    return render(request, "search/index.html", context, status=filters.status)


@require_safe
def find(request: SignedInRequest, run_id: UUID) -> HttpResponse:
    hits = find_in_run(
        run=get_run(run_id=run_id, viewer=request.user), text=request.GET.get("find", "")
    )
    found = [{"seq": seq, "id": entries.card_id(call, seq)} for seq, call in hits]
    return JsonResponse({"hits": found})


@require_safe
def around(request: SignedInRequest, run_id: UUID, after: int, last: int, seq: int) -> HttpResponse:
    """What replaces a gap so that one of its events shows."""
    run = get_run(run_id=run_id, viewer=request.user)
    if not after < seq <= last <= run.last_seq:
        raise Http404
    reach = entries.WINDOW // 4
    span = (max(seq - reach, after), min(seq + reach, last))
    context = {"run": run, "entries": entries.with_gaps(run, (after, last), [span])}
    return render(request, "runs/transcript/entries.html", context)
