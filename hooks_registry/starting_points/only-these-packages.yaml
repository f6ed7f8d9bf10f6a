hooks:
  - name: only-these-packages
    kind: function
    description: Commands may install only the listed npm and PyPI packages. What the project's own files list is not checked.
    config:
      matcher: Bash
      code: |
        NPM = ["react", "react-dom", "typescript", "@types/react"]
        PYPI = ["django", "pytest", "requests"]  # In lower case, with dashes.

        NPM_TOOLS = ["npm", "pnpm", "yarn", "bun", "npx", "pnpx", "bunx"]
        PYPI_TOOLS = ["pip", "uv", "pipx", "poetry", "pdm", "pipenv", "uvx"]
        INSTALLS = ["install", "i", "in", "add", "a", "it", "install-test", "inject", "update", "up"]
        RUNS = ["dlx", "exec", "x", "create"]  # These download what is not installed.
        OTHER_VERBS = ["run", "run-script", "test", "uninstall", "remove", "show", "view", "help"]
        NAME_A_PACKAGE = ["--with", "--from", "--package", "--spec"]
        NAME_A_SOURCE = ["--registry", "--index", "--index-url", "--extra-index-url", "--find-links"]
        TAKE_A_VALUE = ["-r", "--requirement", "-c", "--constraint", "-t", "--target", "--python"]
        TAKE_A_VALUE += ["--group", "-G", "--extra", "--prefix", "--workspace", "--filter", "--cwd"]


        def only_these_packages(input_data, tool_use_id, context):
            question = ""
            for command in context["commands"]:
                if "unreadable" in command:
                    question = f"This line cannot be read: {command['unreadable']}."
                tool, words = command["program"].rstrip("0123456789."), command["arguments"]
                if tool == "python" and "-m" in words[:-1]:
                    tool, *words = words[words.index("-m") + 1 :]
                if tool not in NPM_TOOLS + PYPI_TOOLS:
                    continue
                installs, packages = packages_in(tool, words)
                for package in packages:
                    if is_listed(package, NPM if tool in NPM_TOOLS else PYPI):
                        continue
                    if installs:
                        return answer("deny", f"{package} is not among {', '.join(NPM + PYPI)}.")
                    question = f"{package} is not listed, and is downloaded unless it is installed."
            return answer("ask", question) if question else {}


        def packages_in(tool, words):
            """Whether the command installs, and the packages and registries that it names."""
            verb = "x" if tool in ("npx", "pnpx", "bunx", "uvx") else ""
            sources = NAME_A_SOURCE + (["-i", "-f"] if tool in PYPI_TOOLS else [])
            valued = TAKE_A_VALUE + (["-w"] if tool == "npm" else [])
            found = []
            for before, word in zip([""] + words, words):
                option, _, value = word.partition("=")
                if before in NAME_A_PACKAGE or option in sources:
                    found.append(word)
                elif option in NAME_A_PACKAGE and value:
                    found.append(value)
                elif word.startswith("-") or before in valued:
                    continue
                elif verb in INSTALLS:
                    found.append(word)
                elif verb in RUNS:
                    return False, found + [word]  # The rest are the package's own arguments.
                elif verb:
                    break
                elif word == "run" and (tool == "pipx" or before == "tool"):
                    verb = "x"
                elif word in INSTALLS + RUNS + OTHER_VERBS:
                    verb = word
            return verb in INSTALLS, found


        def is_listed(package, names):
            if package.partition("[")[0] in (".", "./"):
                return True  # The project itself.
            text = package.lower().replace("_", "-") if names is PYPI else package
            for name in names:
                version = text.removeprefix(name)
                if text.startswith(name) and version[:1] in "@=<>~![":
                    # Not lodash@npm:other, a URL, an archive or a value that is not known.
                    return not any(sign in version for sign in (":", "/", "…", ".t", ".zip", ".whl"))
            return False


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
      - {tool_name: Bash, tool_input: {command: npx cowsay hello}, verdict: ask}
