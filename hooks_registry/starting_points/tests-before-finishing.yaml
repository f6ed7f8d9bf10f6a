hooks:
  - name: tests-before-finishing
    kind: function
    description: The agent may finish only if the tests have passed since its last edit.
    config:
      event: Stop
      other_events: [PostToolUse, PostToolUseFailure]
      code: |
        TESTS = ["pytest", "python -m pytest", "python3 -m pytest", "npm test", "npm run test"]
        TESTS += ["make test", "go test", "cargo test"]
        RUN_NO_TESTS = ["--help", "-h", "--version", "--collect-only", "--co", "--no-run"]


        def tests_before_finishing(input_data, tool_use_id, context):
            event, state = input_data["hook_event_name"], context["state"]
            if event == "Stop":
                if not state.get("untested"):
                    return {}
                return {
                    "decision": "block",
                    "reason": f"The tests have not passed since {state['untested']} changed. "
                    "Run them in the foreground, with no pipe or other command after them.",
                }
            # A command that fails may have written first. An edit that fails has not.
            if event == "PostToolUse" or input_data["tool_name"] == "Bash":
                for path in context["paths"]["writes"]:
                    if path.startswith(context["workspace"] + "/"):
                        state["untested"] = path.removeprefix(context["workspace"] + "/")
            if event == "PostToolUse" and passed_tests(input_data, context["commands"]):
                state["untested"] = None
            return {}


        def passed_tests(input_data, commands):
            """Whether a line that succeeded owes that to the tests, as `pytest | tail` does not."""
            if not commands or "backgroundTaskId" in input_data["tool_response"]:
                return False
            given = input_data["tool_input"]
            line = given["command"].replace("&&", "").replace(">&", "").replace("&>", "")
            if given.get("run_in_background") or "&" in line or "||" in line or "! " in line:
                return False
            words = [commands[-1]["program"], *commands[-1]["arguments"]]
            is_test = any(words[: len(test.split())] == test.split() for test in TESTS)
            return is_test and not any(word in RUN_NO_TESTS for word in words)
    examples:
      - event: Stop
        after:
          - {event: PostToolUse, tool_name: Edit, tool_input: {file_path: /workspace/app.py}}
        verdict: block
      - event: Stop
        after:
          - {event: PostToolUse, tool_name: Edit, tool_input: {file_path: /workspace/app.py}}
          - {event: PostToolUse, tool_name: Bash, tool_input: {command: pytest -q}}
        verdict: allow
      - event: Stop
        after:
          - {event: PostToolUse, tool_name: Edit, tool_input: {file_path: /workspace/app.py}}
          - {event: PostToolUseFailure, tool_name: Bash, tool_input: {command: pytest -q}}
        verdict: block
      - event: Stop
        after:
          - {event: PostToolUse, tool_name: Edit, tool_input: {file_path: /workspace/app.py}}
          - {event: PostToolUse, tool_name: Bash, tool_input: {command: pytest | tail}}
        verdict: block
      - event: Stop
        after:
          - {event: PostToolUse, tool_name: Bash, tool_input: {command: pytest -q}}
          - {event: PostToolUse, tool_name: Bash, tool_input: {command: sed -i s/a/b/ app.py}}
        verdict: block
      - event: Stop
        after: [{event: PostToolUse, tool_name: Read, tool_input: {file_path: /workspace/app.py}}]
        verdict: allow
