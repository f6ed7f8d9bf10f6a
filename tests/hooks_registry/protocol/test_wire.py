import threading

from hooks_registry.links import Link
from hooks_registry.protocol.wire import OnOwnThread, callback_judge
from tests.support.chain import call, decide


def test_a_callback_that_blocks_is_given_up_on_while_it_still_blocks():
    release, returned = threading.Event(), threading.Event()

    async def blocks(wire, tool_use_id, context):
        release.wait(30)
        returned.set()

    decision = decide([Link("a", callback_judge(OnOwnThread(blocks)), timeout=0.05)], call())
    assert ("no answer within" in decision.reason, returned.is_set()) == (True, False)
    release.set()
