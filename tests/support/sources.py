"""Pieces of agent source that several test files share."""

TOOLS = '''
def find(title: str, limit: int = 1) -> dict:
    """Look a book up."""
    note(f"find {title}")
    return {"found": title}

def order(title: str, tool_context) -> dict:
    """Order a book."""
    note(f"order {title}")
    tool_context.state["cart"] = [*tool_context.state.get("cart", []), title]
    return {"ordered": title}
'''

# The user's message is the script: see `obey`.
OBEDIENT = TOOLS + 'root_agent = Agent(name="shop", model=Scripted(obey), tools=[find, order])\n'

FINDER = (
    TOOLS + 'root_agent = Agent(name="shop", model=Scripted(call("find", title="Dune"), echo), tools=[find, order])\n'
)

CLERK = '''
from google.adk.tools.agent_tool import AgentTool

def stock(title: str) -> dict:
    """Count the copies of a book."""
    note("stock")
    return {"copies": 3}

clerk = Agent(name="clerk", model=Scripted(call("stock", title="Dune"), echo), tools=[stock])
'''

# Each set takes ten seconds to start `adk eval`, so one process runs the printed commands in turn.
RUN_ALL = """
import json, os, shlex, sys
from click.testing import CliRunner
from google.adk.cli.cli_tools_click import main
for command in json.loads(sys.argv[1]):
    for name, module in list(sys.modules.items()):  # as in a process of its own
        if str(vars(module).get("__file__")).startswith(os.getcwd()):
            del sys.modules[name]
    result = CliRunner().invoke(main, shlex.split(command)[1:])
    assert "Eval Run Summary" in result.output, (result.output[-1500:], result.exception)
"""


def asks_clerk(include_plugins=True):
    return f"""{CLERK}
tool = AgentTool(clerk, include_plugins={include_plugins})
root_agent = Agent(name="shop", model=Scripted(call("clerk", request="Any Dune?"), echo), tools=[tool])
"""


def with_mcp(model, module="tests.support.mcp_server"):
    return f"""
import sys
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from mcp import StdioServerParameters
from tests.support.project import REPO

server = StdioServerParameters(command=sys.executable, args=["-m", "{module}"], env={{"PYTHONPATH": str(REPO)}})
# The stderr that click puts in place has no file number to hand to a child process.
toolset = McpToolset(connection_params=StdioConnectionParams(server_params=server, timeout=60), errlog=sys.__stderr__)
root_agent = Agent(name="shop", model={model}, tools=[toolset])
"""
