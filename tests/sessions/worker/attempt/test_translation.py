from claude_agent_sdk import AssistantMessage, SystemMessage

from hooks_registry.secrecy.masking import Masker
from sessions.worker.attempt.translation import Translator


def test_each_change_of_model_is_told_once(tmp_path):
    # As the CLI reports it after two refusals.
    fallback = {"original_model": "first", "fallback_model": "second", "content": "Flagged."}
    messages = [
        AssistantMessage([], "first"),
        AssistantMessage([], "a-subagents", parent_tool_use_id="toolu_1"),
        AssistantMessage([], "<synthetic>"),
        SystemMessage("model_refusal_fallback", fallback),
        AssistantMessage([], "second"),
        AssistantMessage([], "third"),
    ]
    translator = Translator(Masker(), tmp_path)
    assert [event.text for message in messages for event in translator.translate(message)] == [
        "The model changed from first to second. Flagged.",
        "The model changed from second to third.",
    ]
