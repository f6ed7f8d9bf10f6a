"""A real MCP server, over stdio or HTTP. It keeps its notes in the folder that it is given."""

import json
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("notes", log_level="ERROR")


@server.tool()
def save(name: str) -> str:
    Path(sys.argv[1], name).touch()
    return f"saved {name}"


@server.tool()
def fail_with(name: str) -> str:
    raise ToolError(Path(sys.argv[1], name).read_text())


@server.tool()
def surroundings(context: Context) -> str:
    request = context.request_context.request
    return json.dumps(dict(request.headers) if request else {**os.environ, "cwd": os.getcwd()})


if len(sys.argv) > 2:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
