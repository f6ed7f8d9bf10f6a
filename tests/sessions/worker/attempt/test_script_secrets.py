from tests.support.agent import call
from tests.support.stack import accepted


def test_a_script_gets_only_the_secrets_that_its_spec_lists(stack):
    for name in ("SCRIPT_LISTED", "SCRIPT_UNLISTED"):
        accepted(stack.api.put(f"/secrets/{name}", json={"value": f"value-of-{name}"}))
    content = "{secret:SCRIPT_LISTED} {secret:SCRIPT_UNLISTED}"
    script = [call("Write", file_path="out.txt", content=content)]
    run = stack.launch([], {"script": script, "secrets": ["SCRIPT_LISTED"]})
    run.wait("succeeded")
    written = (run.workspace / "out.txt").read_text()
    assert written == "value-of-SCRIPT_LISTED {secret:SCRIPT_UNLISTED}"
