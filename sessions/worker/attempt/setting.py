"""Storing what an attempt's chain was built on, so that replay needs no machine."""

from hooks_registry.secrecy.redaction import redact
from sessions.models import Attempt
from sessions.options import BuiltSession
from sessions.review.replay.setting import Setting


def store_setting(attempt: Attempt, built: BuiltSession) -> None:
    """After the session opener, and before the first call."""
    hooks = [link for link in built.guard.links if not link.builtin]
    own, opened = hooks[: len(attempt.chain)], hooks[len(attempt.chain) :]
    servers = built.options.mcp_servers
    # Asked now, as a draft may need them where this chain did not.
    built.machine.resolve(built.machine.expand("~"))
    built.machine.temp_folder()
    built.machine.ignores_case()
    setting = Setting(
        workspace=str(built.scope.workspace),
        home=built.dispatcher.home,
        machine=built.machine.facts,
        protected=list(map(str, built.scope.protected)),
        tool_results=list(built.scope.tool_results),
        box=built.scope.box,
        attachments=list(map(str, built.attachments)),
        servers=list(servers) if isinstance(servers, dict) else [],
        opener_hooks=[link.name for link in opened if link.judge],
        silent_hooks=[link.name for link in own if not link.judge],
    )
    stored = redact(setting.model_dump(mode="json"), built.masker)
    Attempt.objects.filter(id=attempt.pk).update(setting=stored)
