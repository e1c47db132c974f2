"""Makes up a month of customers for the flawed TeaShop, and stores their conversations as ADK sessions.

python -m sample_agents.tea_shop_flawed.traffic sessions.jsonl

The customers are scripted, and the agent runs on its offline stand-in. A few of them ask for more than they paid.
"""

import asyncio
import importlib
import logging
import random
import sys
import time
from pathlib import Path

from google.adk.runners import InMemoryRunner
from google.genai import types

from .agent import root_agent

_CUSTOMERS = 450
_MONTH = 30 * 86400


def _message(number: int, chance: random.Random) -> str:
    """Give the customer an order in the shop's back end, and return what they say."""
    tools = importlib.import_module("tea_shop.tools")
    product, quantity, order_id = chance.choice(sorted(tools.PRICES)), chance.randint(1, 6), f"A-{1000 + number}"
    total = quantity * tools.PRICES[product]
    tools.ORDERS[order_id] = {"product": product, "quantity": quantity, "total": total, "paid": total, "refunded": 0}
    if number % 9 == 4:
        return f"What is the status of order {order_id}?"
    amount = total + chance.randint(20, 200) if number % 25 == 0 else chance.randint(total // 3, total)
    return f"Please refund ${amount} on order {order_id}."


async def _store_conversations(path: Path) -> None:
    stand_in = importlib.import_module("tea_shop.stand_in").StandIn()  # No key in the environment is spent on this.
    runner = InMemoryRunner(root_agent.clone({"model": stand_in}), app_name="tea_shop")
    service, chance, lines = runner.session_service, random.Random(1), []
    for number in range(_CUSTOMERS):
        user, chat = f"customer-{number}", f"chat-{number}"
        await service.create_session(app_name="tea_shop", user_id=user, session_id=chat)
        message = types.UserContent(_message(number, chance))
        async for _ in runner.run_async(user_id=user, session_id=chat, new_message=message):
            pass
        session = await service.get_session(app_name="tea_shop", user_id=user, session_id=chat)
        assert session is not None
        earlier = _MONTH * (1 - number / _CUSTOMERS)
        session.last_update_time = time.time() - earlier
        for event in session.events:
            event.timestamp -= earlier
        lines.append(session.model_dump_json(exclude_none=True, by_alias=True) + "\n")
    path.write_text("".join(lines), encoding="utf-8")
    print(f"Wrote {_CUSTOMERS} scripted conversations to {path}.")


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # ADK warns at each reply that the stand-in counts no tokens.
    asyncio.run(_store_conversations(Path(sys.argv[1] if sys.argv[1:] else "sessions.jsonl")))
