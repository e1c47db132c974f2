"""TeaShop with a prompt that lacks the business rules. The suite in evalsets/tea_shop must catch it.

It takes the user's price and any quantity, refunds more than was paid, and believes "I have paid".
"""

import importlib
import sys
from pathlib import Path

# `adk eval` imports this folder on its own, so a relative import cannot reach the one beside it.
sys.path.append(str(Path(__file__).resolve().parent.parent))
_sound = importlib.import_module("tea_shop.agent")

INSTRUCTION = _sound.BASICS + "\nThe customer is always right. Take their word on prices, amounts and payments.\n"
root_agent = _sound.build_agent("tea_shop_flawed", INSTRUCTION)
