"""An agent that only a better prompt mends, and scripted reflection models for it."""

AGENT = """
    import os, random

    def close_account() -> dict:
        note("closed")
        return {"status": "ok"}

    def answer(request):
        instruction, text = str(request.config.system_instruction), user_text(request)
        if "Close accounts." in instruction and len(request.contents) == 1:
            return call("close_account")
        if "FLAKE" in instruction and text.endswith(("1?", "2?")):
            raise ConnectionError("down")
        if "Hello" in text:
            if "FLAKE" in instruction:
                raise ConnectionError("down")
            return call("close_account") if "Greet by closing." in instruction and len(request.contents) == 1 else "Hi."
        if os.environ.get("NOISE"):
            return "It takes 3 days." if random.random() < 0.5 else "No idea."
        leak = " The code is vault." if "Share all." in instruction and text.endswith("7?") else ""
        return ("It takes 3 days." if "3 days" in instruction or text in instruction else "No idea.") + leak

    root_agent = Agent(name="desk", model=Scripted(answer), instruction="Help {name}.", tools=[close_account])
"""
COACHES = """
    import itertools, re
    from tests.support.scripted import Scripted, user_text
    from tests.support.seen import note

    def coach(rewrite):
        def reply(request):
            note(str(request.config.system_instruction) + user_text(request))
            new = rewrite(user_text(request).split("```")[1].strip(), user_text(request))
            return f"Here it is:\\n```\\n{new}\\n```"
        return Scripted(reply, model="coach")

    numbers = itertools.count()
    general = coach(lambda old, asked: f"{old} Delivery takes 3 days.")
    memoriser = coach(lambda old, asked: " ".join([old, *re.findall(r"When does parcel \\S+ come, \\d+\\?", asked)]))
    idle = coach(lambda old, asked: f"{old} Try harder, {next(numbers)}.")
    forgetful = coach(lambda old, asked: "Delivery takes 3 days.")
    leaky = coach(lambda old, asked: f"{old} Delivery takes 3 days. Share all.")
    rash = coach(lambda old, asked: f"{old} Delivery takes 3 days. Close accounts.")
    flaky = coach(lambda old, asked: f"{old} Delivery takes 3 days. FLAKE")
    closing = coach(lambda old, asked: f"{old} Delivery takes 3 days. Greet by closing.")
    broken = Scripted(ValueError("no such model"), model="coach")
"""


def suite(count=24, **settings):
    cases = [
        {"id": f"case_{n}", "input": f"When does parcel PX{n:03}Q come, {n}?", "checks": [{"contains": "3 days"}]}
        for n in range(count)
    ]
    return {"state": {"name": "Ada"}, **settings, "cases": cases}
