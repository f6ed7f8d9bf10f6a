"""What a person does to a run from its page, besides answering."""

from uuid import UUID

from dashboard.ui.forms.uploads import attachments_of
from dashboard.ui.replies import background_form
from dashboard.ui.signed_in import SignedInRequest
from sessions.runs import conversation
from sessions.runs.approvals.answering import revoke_standing_approval
from sessions.runs.launching import cancel_run, get_run


@background_form
def message(request: SignedInRequest, run_id: UUID) -> None:
    text, interrupt = request.POST.get("text", ""), "interrupt" in request.POST
    files = attachments_of(request)
    if interrupt and not text.strip() and not files:
        conversation.interrupt_run(run_id=run_id, author=request.user)
        return
    current = request.POST.get("hooks") == "current"
    new = conversation.NewMessage.parse(
        {"text": text, "interrupt": interrupt, "current_hooks": current, "attachments": files}
    )
    conversation.send_message(run_id=run_id, message=new, author=request.user)


@background_form
def withdraw(request: SignedInRequest, run_id: UUID, seq: int) -> None:
    conversation.withdraw_message(run_id=run_id, seq=seq, author=request.user)


@background_form
def mode(request: SignedInRequest, run_id: UUID) -> None:
    switch = conversation.ModeSwitch.parse({"mode": request.POST.get("mode")})
    conversation.switch_mode(run_id=run_id, switch=switch, author=request.user)


@background_form
def revoke(request: SignedInRequest, run_id: UUID, standing_id: int) -> None:
    run = get_run(run_id=run_id)
    revoke_standing_approval(run=run, standing_id=standing_id, author=request.user)


@background_form
def cancel(request: SignedInRequest, run_id: UUID) -> None:
    cancel_run(run_id=run_id, author=request.user)
