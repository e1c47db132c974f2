"""Customer service for an online shop. docs/tutorial.md builds its prompt, eval first."""

import os
from pathlib import Path

from google.adk.agents import LlmAgent
from google.genai import types


def get_order_status(order_id: str) -> dict[str, str]:
    """Gets the current status of an order from its order id."""
    # The sample has no shop behind it. Its evals mock this tool.
    return {"error": f"The order service is not connected, so {order_id} could not be looked up."}


root_agent = LlmAgent(
    name="customer_service",
    model=os.environ.get("CUSTOMER_SERVICE_MODEL") or LlmAgent.DEFAULT_MODEL,
    instruction=(Path(__file__).parent / "prompts" / "minimal.txt").read_text(encoding="utf-8"),
    tools=[get_order_status],
    generate_content_config=types.GenerateContentConfig(temperature=0, max_output_tokens=120),
)
