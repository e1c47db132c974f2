"""A real MCP server over stdio. It leaves files in the working folder to show what ran."""

import os
import sys
from pathlib import Path

import mcp.server

server = (getattr(mcp.server, "MCPServer", None) or mcp.server.FastMCP)("shelf")  # its name in mcp 1


@server.tool()
def shelf(title: str) -> str:
    """Say where a book stands."""
    Path("shelf-ran").touch()
    return f"{title} is on shelf 7"


@server.tool()
def die() -> str:
    """End the server, for good."""
    Path("dead").touch()
    os._exit(1)


if __name__ == "__main__":
    if Path("dead").exists():
        sys.exit(1)
    server.run()
