"""A run's cost and tokens. The CLI counts from zero in each process, so attempts add up."""

from claude_agent_sdk import ResultMessage

from sessions.events import Usage
from sessions.models import Run

_INPUT_KINDS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def usage_after(before: Run, result: ResultMessage) -> Usage:
    """`before` is the run as it was when this attempt began."""
    models = [dict(usage) for usage in (result.model_usage or {}).values()]

    def total(*kinds: str) -> int:
        return sum(int(str(usage.get(kind, 0))) for usage in models for kind in kinds)

    cost = (before.cost_usd or 0) + (result.total_cost_usd or 0)
    return Usage(
        cost_usd=None if before.scripted else round(cost, 6),
        input_tokens=before.input_tokens + total(*_INPUT_KINDS),
        output_tokens=before.output_tokens + total("outputTokens"),
    )
