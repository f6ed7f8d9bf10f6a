hooks:
  - name: no-personal-data
    kind: function
    description: No email address, international phone number, US social security number or card number may be written to a file.
    config:
      matcher: Write|Edit|NotebookEdit|Bash
      code: |
        import re

        PATTERNS = {
            "an email address": r"[A-Za-z0-9._+-]{1,64}@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}",
            "a phone number": r"\+[1-9][0-9]{0,2}(?:[ -]\(?[0-9]{2,6}\)?){2,4}|\+[1-9][0-9]{10,13}",
            "a social security number": r"[0-9]*[0-9]{3}-[0-9]{2}-[0-9]{4}[0-9]*",
            "a card number": r"[0-9.]*[3-6][0-9]{3}(?:[0-9]{11}|(?:[ -][0-9]{4}){3}|[ -][0-9]{6}[ -][0-9]{5})[0-9]*",
        }
        NOT_MAIL = (".test", ".example", ".invalid", "@example.com", "@example.org", ".png", ".jpg")


        def no_personal_data(input_data, tool_use_id, context):
            given = input_data["tool_input"]
            if input_data["tool_name"] == "Bash" and not context["paths"]["writes"]:
                return {}
            text = "\n".join(given.get(key, "") for key in ("content", "new_string", "new_source", "command"))
            for what, pattern in PATTERNS.items():
                for found in re.findall(pattern, text):
                    if is_real(what, found) and found not in given.get("old_string", ""):
                        # The reason does not quote it, since reasons are stored too.
                        reason = f"This would write {what}. Use a made-up one, such as ana@example.com."
                        return {
                            "hookSpecificOutput": {
                                "hookEventName": "PreToolUse",
                                "permissionDecision": "deny",
                                "permissionDecisionReason": reason,
                            }
                        }
            return {}


        def is_real(what, found):
            if what == "an email address":
                return not found.lower().endswith(NOT_MAIL) and not found.startswith(("git@", "noreply@"))
            digits = [int(sign) for sign in found if sign.isdigit()]
            if what == "a phone number":
                return 10 <= len(digits) <= 15
            if what == "a social security number":
                return len(digits) == 9 and not found.startswith(("000", "666", "9"))
            # A card's last digit is a Luhn checksum.
            total = sum(digits[-1::-2]) + sum(d * 2 % 10 + d // 5 for d in digits[-2::-2])
            return len(digits) in (15, 16) and found[0] in "3456" and "." not in found and total % 10 == 0
    examples:
      - {tool_name: Write, tool_input: {file_path: notes.md, content: "Write to someone@mail.example.net."}, verdict: deny}
      - {tool_name: Write, tool_input: {file_path: seed.py, content: "EMAIL = 'ana@example.com'"}, verdict: allow}
      - {tool_name: Edit, tool_input: {file_path: pay.py, old_string: CARD, new_string: 4111 1111 1111 1111}, verdict: deny}
      - {tool_name: Write, tool_input: {file_path: log.txt, content: 2026-03-14 at 1773446400000}, verdict: allow}
      - {tool_name: Bash, tool_input: {command: echo +1 202 555 0143 >> contacts.txt}, verdict: deny}
      - {tool_name: Bash, tool_input: {command: grep 123-45-6789 contacts.txt}, verdict: allow}
