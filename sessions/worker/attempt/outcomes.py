"""What a turn's result means. The CLI reports `success` for several kinds of failure."""

from claude_agent_sdk import ResultMessage

from sessions.models import State
from sessions.options import BuiltSession
from sessions.runs.endings import Ending

_KEY_ADVICE = "Check the API key in Settings, or the credentials in the worker's environment."


def ending_of(result: ResultMessage, built: BuiltSession) -> Ending:
    limits = built.spec.limits
    if built.dispatcher.failure:
        return Ending(State.FAILED, built.dispatcher.failure)
    if stop := built.guard.stopped_by:
        who = stop.answered_by or f"The hook {stop.hook}"
        return Ending(State.STOPPED, f"{who} ended the turn. {stop.reason}".strip())
    if built.dispatcher.stop_reason:
        return Ending(State.STOPPED, built.dispatcher.stop_reason)
    if result.subtype == "error_max_turns":
        return Ending(State.STOPPED, f"The limit of {limits.turns} turns was reached.")
    if result.subtype == "error_max_budget_usd":
        return Ending(State.STOPPED, f"The budget limit of ${limits.budget_usd:g} was reached.")
    if result.is_error or result.subtype != "success":
        cause = result.result or "; ".join(result.errors or []) or result.subtype
        if result.api_error_status in (401, 403):
            cause = f"The model's API refused the credentials (HTTP {result.api_error_status}). "
            cause += _KEY_ADVICE
        return Ending(State.FAILED, cause)
    if objection := built.dispatcher.objection:
        return Ending(State.FAILED, objection)
    return Ending(State.SUCCEEDED)


def is_final(result: ResultMessage, built: BuiltSession) -> bool:
    """Whether the attempt ends here even if a message is waiting: a failure or a limit."""
    return bool(built.dispatcher.failure) or result.is_error or result.subtype != "success"
