hooks:
  - name: only-these-packages
    kind: function
    description: Commands may install only the listed npm and PyPI packages. What the project's own files list is not checked.
    config:
      matcher: Bash
      code: |
        LISTED = {
            "npm": ["react", "react-dom", "typescript", "@types/react"],
            "pypi": ["django", "pytest", "requests"],  # In lower case, with dashes.
        }


        def only_these_packages(input_data, tool_use_id, context):
            for package in context["packages"]:
                listed = LISTED[package["ecosystem"]]
                if package["name"] not in listed:
                    return answer("deny", f"{package['name']} is not among {', '.join(listed)}.")
            for command in context["commands"]:
                if "unreadable" in command:
                    return answer("ask", f"This line cannot be read: {command['unreadable']}.")
            return {}


        def answer(decision, reason):
            return {
                "hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": decision,
                    "permissionDecisionReason": reason,
                }
            }
    examples:
      - {tool_name: Bash, tool_input: {command: cd web && npm i -D typescript left-pad}, verdict: deny}
      - {tool_name: Bash, tool_input: {command: npm install react@19 @types/react}, verdict: allow}
      - {tool_name: Bash, tool_input: {command: npm install && npm test}, verdict: allow}
      - {tool_name: Bash, tool_input: {command: "npm install react@npm:left-pad"}, verdict: deny}
      - {tool_name: Bash, tool_input: {command: python3 -m pip install reqests}, verdict: deny}
      - {tool_name: Bash, tool_input: {command: "uv add 'Django>=5.2'"}, verdict: allow}
      - {tool_name: Bash, tool_input: {command: npx cowsay hello}, verdict: deny}
