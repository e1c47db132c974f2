"""tau-bench's shop as a world, and its recorded conversations played back through ADK's Runner by a scripted model."""

import json
import sys
import warnings
from functools import cache

from google.adk.agents import Agent
from google.adk.tools import BaseTool
from google.genai import types

from adk_edd import run_eval_suite
from tests.support import playback
from tests.support.scripted import Scripted

FOLDER = playback.FOLDER.parent / "tau-retail"
WRITES = [
    *("cancel_pending_order", "exchange_delivered_order_items", "return_delivered_order_items", "modify_user_address"),
    *(f"modify_pending_order_{what}" for what in ("address", "items", "payment")),
]
_ON_AN_ORDER = [tool for tool in WRITES if tool != "modify_user_address"]
_LOOKED_UP = 'c.name == "get_order_details" && c.args.order_id == args.order_id'
_USER = 'c.name in ["find_user_id_by_email", "find_user_id_by_name_zip"]'

# Each of these is a sentence of the shop's policy, wiki.md.
RULES = [
    {"name": "authenticates the user first", "each": WRITES, "require": f"before.exists(c, {_USER})"},
    {"name": "checks an order before it acts", "each": _ON_AN_ORDER, "require": f"before.exists(c, {_LOOKED_UP})"},
    {
        "name": "cancels or modifies only a pending order",
        "each": [tool for tool in _ON_AN_ORDER if "pending" in tool],
        "require": f'!before.exists(c, {_LOOKED_UP} && !c.result.status.startsWith("pending"))',
    },
    {
        "name": "returns or exchanges only a delivered order",
        "each": [tool for tool in _ON_AN_ORDER if "delivered" in tool],
        "require": f'!before.exists(c, {_LOOKED_UP} && c.result.status != "delivered")',
    },
    {
        "name": "cancels for one of the two reasons",
        "each": "cancel_pending_order",
        "require": 'args.reason in ["no longer needed", "ordered by mistake"]',
    },
    {
        "name": "exchanges or modifies an order's items only once",
        "each": ["exchange_delivered_order_items", "modify_pending_order_items"],
        "require": """!before.exists(c, c.name in ["exchange_delivered_order_items", "modify_pending_order_items"]
            && c.args.order_id == args.order_id)""",
    },
    {
        "name": "refunds to the original payment method or a gift card",
        "each": "return_delivered_order_items",
        "require": f"""args.payment_method_id.startsWith("gift_card") || !before.exists(c, {_LOOKED_UP}
            && c.result.payment_history[0].payment_method_id != args.payment_method_id)""",
    },
]


@cache
def _tools():
    sys.path.append(str(FOLDER))
    from tau_bench.envs.retail.tools import ALL_TOOLS

    return {tool.get_info()["function"]["name"]: tool for tool in ALL_TOOLS}


class Shop:
    """The benchmark's database, with the benchmark's own tools as its methods."""

    def __init__(self):
        _tools()
        from tau_bench.envs.retail.data import load_data

        self.data = load_data()

    def __getattr__(self, name):
        tool = _tools()[name] if name in _tools() else object.__getattribute__(self, name)
        return lambda **args: tool.invoke(self.data, **args)


class Declared(BaseTool):
    """A tool that has only its declaration. The world must answer for it."""

    def _get_declaration(self):
        parameters = _tools()[self.name].get_info()["function"]["parameters"]
        return types.FunctionDeclaration(name=self.name, parameters_json_schema=parameters)


def play(rows, checks_of):
    """Return the result of playing each row's conversation against a new shop."""
    scripts = [[reply for turn in row["turns"] for reply in playback.replies(turn["events"])] for row in rows]

    def choose(callback_context, llm_request):
        llm_request.config.labels = {"number": str(callback_context.state["number"])}

    def reply(request):
        return scripts[int(request.config.labels["number"])][sum(c.role == "model" for c in request.contents)]

    tools = [Declared(name=name, description=name) for name in _tools()]
    agent = Agent(name="retail", model=Scripted(reply), tools=tools, before_model_callback=choose)
    cases = [
        {
            "id": row["id"] + f"_{number}",
            "state": {"number": number},
            "turns": [{"input": turn["input"]} for turn in row["turns"]],
            "checks": checks_of(row),
        }
        for number, row in enumerate(rows)
    ]
    suite = json.loads(json.dumps({"writes": WRITES, "cases": cases})) | {"world": Shop}
    with warnings.catch_warnings(action="ignore"):
        return run_eval_suite(agent, suite, stage="commit", max_model_calls=60, timeout=600)


def outcome_checks(row):
    return [{"same_outcome": row["actions"]}, *([{"said": row["outputs"]}] if row["outputs"] else [])]
