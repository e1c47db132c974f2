"""Stored events as a trace."""

from adk_edd.adk.traces.file_types import Invocation, events_of, trace_of


def results(uses, responses):
    steps = {"tool_uses": uses, "tool_responses": responses}
    invocation = Invocation(user_content={"parts": [{"text": "Hi"}]}, intermediate_data=steps)
    return [(call.args, call.result, call.body) for call in trace_of(list(events_of(invocation))).tool_calls]


def test_replies_with_no_id_answer_the_calls_of_their_name_in_order():
    uses = [{"name": "find", "args": {"n": n}} for n in (1, 2, 3)]
    assert results(uses, [{"name": "find", "response": {"found": n}} for n in (1, 2)]) == [
        ({"n": 1}, {"found": 1}, "recorded"),
        ({"n": 2}, {"found": 2}, "recorded"),
        ({"n": 3}, None, None),
    ]


def test_a_reply_with_an_id_answers_that_call():
    uses = [{"name": "find", "id": name} for name in "ab"]
    assert results(uses, [{"name": "find", "id": "b", "response": {"found": 2}}]) == [
        ({}, None, None),
        ({}, {"found": 2}, "recorded"),
    ]


def test_a_session_from_another_release_of_adk_is_read(project):
    said = {"role": "model", "parts": [{"text": "Hello", "newField": 1}]}
    events = [
        {"author": "user", "content": {"role": "user", "parts": [{"text": "Hi"}]}},
        {"author": "shop", "content": said, "usageMetadata": {"newCount": 1}, "actions": {"newAction": 1}},
    ]
    project.write("saved.json", {"events": events})
    project.agent('root_agent = Agent(name="shop", model=Scripted("Hello"))')
    project.run("init", "shop", "--from-session", "saved.json", "--out", "evals").expect(0)
    assert "expected: Hello" in (project.path / "evals/saved.yaml").read_text()
