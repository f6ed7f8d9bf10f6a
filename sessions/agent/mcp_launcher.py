"""Execs a stdio MCP server with its own environment, so that it never sees the model's key."""

import json
import os
import sys

if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        launch = json.load(file)
    os.dup2(os.open(launch["log"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), 2)
    try:
        os.chdir(launch["cwd"])
        os.execvpe(launch["argv"][0], launch["argv"], launch["env"])
    except OSError as error:
        sys.exit(f"{launch['argv'][0]} could not be started: {error}")
