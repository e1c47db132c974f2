"""A private value is found under the key that tells what it is, and ordinary words are left alone."""

import json
from pathlib import Path

import pytest

from adk_edd.support.privacy.stand_ins import StandIns

SHOP = """
import json, pathlib
def look(): return json.loads(pathlib.Path("_result.json").read_text())
root_agent = Agent(name="shop", model=Scripted(call("look"), "Done."), tools=[look])
"""


def stored(project, result):
    project.write("_result.json", result)
    project.eval(SHOP, "- {input: Hi, trajectory: [look]}").expect(0)
    return "".join(path.read_text() for path in (Path(".outcome.json"), *Path(".adk-edd/runs").iterdir()))


@pytest.mark.parametrize(
    ("result", "value"),
    [
        ({"passport": {"number": "X12345678"}}, "X12345678"),
        ({"ssn": {"value": "219099999"}}, "219099999"),
        ({"password": {"value": "Tr0ub4dor-nested"}}, "Tr0ub4dor-nested"),
        ({"api_keys": ["sk-plural-0123456789"]}, "sk-plural-0123456789"),
        ({"headers": [{"name": "Authorization", "value": "Bearer named0123456789"}]}, "named0123456789"),
        ({"headers": [["Authorization", "Bearer paired0123456789"]]}, "paired0123456789"),
        ({"note": "4012–8888–8888–1881"}, "8888–1881"),
    ],
)
def test_it_is_masked(project, result, value):
    assert value not in stored(project, result)


def test_ordinary_words_under_such_keys_stay(project):
    text = stored(project, {"cookie": "chocolate chip", "authorization": "pending_review"})
    assert "chocolate chip" in text and "pending_review" in text


def test_a_cards_last_four_digits_follow_its_stand_in():
    said = {"text": "Block 4012 8888 8888 1881, the one ending 1881.", "last4": "1881", "git": "git@github.com:a/b.git"}
    made_up = StandIns().replace(said)
    assert "1881" not in json.dumps(made_up) and made_up["git"] == said["git"]
    assert made_up["text"].endswith(f" {made_up['last4']}, the one ending {made_up['last4']}.")
