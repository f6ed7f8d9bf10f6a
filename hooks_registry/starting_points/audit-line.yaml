hooks:
  - name: audit-line
    kind: function
    description: Logs who made each call, when, and on what. The line is stored with the decision and shows in Explain.
    config:
      code: |
        import json
        from datetime import datetime, timezone

        SUBJECTS = ["command", "file_path", "notebook_path", "url", "query", "pattern"]


        def audit_line(input_data, tool_use_id, context):
            given = input_data["tool_input"]
            line = {
                "at": datetime.now(timezone.utc).isoformat(),
                "author": context["run"]["author"],
                "spec": context["run"]["spec"],
                "agent": input_data.get("agent_type", "main"),
                "tool": input_data["tool_name"],
                "input": {key: given[key] for key in SUBJECTS if key in given} or given,
            }
            # Print values whole. Hookboard masks secrets, but would not recognize half of one.
            print(json.dumps(line, ensure_ascii=False))
            return {}
    examples:
      - {tool_name: Bash, tool_input: {command: git status}, verdict: pass}
      - {tool_name: Write, tool_input: {file_path: notes.md, content: Done.}, verdict: pass}
