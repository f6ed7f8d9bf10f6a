hooks:
  - name: only-these-sites
    kind: function
    description: WebFetch may open only the listed sites. A spec's sandbox.domains does the same for commands.
    config:
      matcher: WebFetch
      code: |
        from urllib.parse import urlsplit

        SITES = ["docs.python.org", "github.com"]  # Each with its subdomains.


        def only_these_sites(input_data, tool_use_id, context):
            url = urlsplit(input_data["tool_input"]["url"].strip())
            host = (url.hostname or "").removesuffix(".")
            listed = any(host == site or host.endswith("." + site) for site in SITES)
            # Parsers disagree about the host of a URL that has one of these before its path.
            doubtful = any(sign in url.netloc for sign in "@\\%")
            if listed and not doubtful and url.scheme in ("http", "https"):
                return {}
            return {
                "hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": "deny",
                    "permissionDecisionReason": f"Fetch only from {', '.join(SITES)}.",
                }
            }
    examples:
      - {tool_name: WebFetch, tool_input: {url: "https://tips.example.com/python"}, verdict: deny}
      - {tool_name: WebFetch, tool_input: {url: "https://docs.python.org/3/"}, verdict: allow}
      - {tool_name: WebFetch, tool_input: {url: "https://api.github.com/repos"}, verdict: allow}
      - {tool_name: WebFetch, tool_input: {url: "https://github.com.example.com/"}, verdict: deny}
      - {tool_name: WebFetch, tool_input: {url: "https://github.com@example.com/"}, verdict: deny}
