"""What goes wrong between us and the agent is an `error`: never a pass, and never the agent's failure."""

import json

import pytest

from tests.targets.served.conftest import script
from tests.targets.served.servers import free_port

FINDS = script({"find": {"title": "Dune"}}, "Dune costs $12.")
# Silence would pass the first, and fail the second.
CASES = [
    {"id": "ban", "input": FINDS, "checks": [{"not_called": "wipe"}]},
    {"id": "answer", "input": FINDS, "checks": [{"contains": "$12"}]},
]
BUSY = 429, {"Retry-After": "2"}, b"Rate exceeded."
STREAM = {"Content-Type": "text/event-stream"}


def assert_errors(outcome, *texts):
    assert outcome.statuses == {"ban": "error", "answer": "error"}, outcome
    assert "Traceback" not in outcome.expect(3, *texts).output


def in_the_stream(change, **headers):
    def fault(request):
        return request.path == "/run_sse" and (200, STREAM | headers, change(request.forward()[2]))

    return fault


def at(path, *reply):
    return lambda request: request.path.endswith(path) and reply


FAULTS = {
    "401": (at("", 401, {}, b""), "401 Unauthorized: give credentials with --header"),
    "403 later": (at("/run_sse", 403, {}, b""), "POST /run_sse with 403"),
    "503": (at("/run_sse", 503, {}, b"no healthy upstream"), "503 Service Unavailable: no healthy upstream"),
    "no session": (at("/sessions", 500, {}, b'{"detail": "the database is down"}'), "the database is down"),
    "a web page": (at("", 200, {"Content-Type": "text/html"}, b"<p>Sign in</p>"), "as `adk api_server` does"),
    "a page for a stream": (at("/run_sse", 200, {"Content-Type": "text/html"}, b""), "as `adk api_server` does"),
    "other JSON": (at("/sessions", 200, {}, b"{}"), "as `adk api_server` does"),
    "an empty stream": (at("/run_sse", 200, STREAM, b""), "the turn has no end"),
    "no event": (at("/run_sse", 200, STREAM, b"data: [1]\n\n"), "not an ADK event"),
    "a bad event": (at("/run_sse", 200, STREAM, b'data: {"author": "a", "actions": 3}\n\n'), "cannot read"),
    "dropped": (in_the_stream(lambda body: body, **{"Content-Length": "999999"}), "broke off its reply"),
    "half an event": (in_the_stream(lambda body: body[:-20]), "in the middle of an event"),
    "no last event": (in_the_stream(lambda body: body[: body.rindex(b"data:")]), "the turn has no end"),
    "only the last": (in_the_stream(lambda body: body[body.rindex(b"data:") :]), "events that never came"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_on_the_way(gateway, evaluate, name):
    gateway.fault, cause = FAULTS[name]
    assert_errors(evaluate(CASES, url=gateway.url), cause)
    assert sum(request.path == "/run_sse" for request in gateway.requests) <= len(CASES)  # no tool runs twice


def test_a_gateway_may_reshape_the_stream(gateway, evaluate):
    gateway.fault = in_the_stream(lambda body: b": ping\n\n" + body.replace(b"\n", b"\r\n"))
    evaluate(CASES, url=gateway.url).expect(0)


def test_an_outage(evaluate):
    assert_errors(evaluate(CASES, url=f"http://127.0.0.1:{free_port()}"), "could not be reached")


@pytest.mark.every_adk
def test_a_wrong_or_broken_app(evaluate):
    assert_errors(evaluate(CASES, app="shoop"), "serves no app 'shoop'. Did you mean 'shop'?")
    assert_errors(evaluate(CASES, app="broken"), "POST /run_sse with 500")


def test_a_server_that_drops_the_history(gateway, evaluate):
    def fault(request):
        request.body = b"{}" if request.path.endswith("/sessions") else request.body

    gateway.fault, earlier = fault, [{"user": "I am Ada"}]
    assert_errors(evaluate([case | {"history": earlier} for case in CASES], url=gateway.url), "the case's history")
    assert_errors(evaluate([case | {"state": {"a": 1}} for case in CASES], url=gateway.url), "the case's state 'a'")


def test_resume_redoes_only_what_an_outage_spoiled(gateway, evaluate):
    def turns():
        return sum(request.path == "/run_sse" for request in gateway.requests)

    gateway.fault = at("", 503, {}, b"")
    first = evaluate(CASES, url=gateway.url).expect(3)
    gateway.fault = lambda request: request.path == "/run_sse" and turns() == 2 and (503, {}, b"")
    evaluate(CASES, "--resume", "--parallelism", 1, url=gateway.url).expect(3)
    last = evaluate(CASES, "--resume", url=gateway.url).expect(0)
    assert (last.json["run_id"], turns()) == (first.json["run_id"], 3)
    evaluate(CASES, "--resume", url=gateway.url, app="broken").expect(2, "no run of")


def test_resume_refuses_a_changed_deployment(server, gateway, evaluate):
    if not server.describes_its_agents:
        pytest.skip("this release of ADK has no app-info")
    evaluate(CASES, url=gateway.url).expect(0)
    gateway.fault = lambda r: r.path.endswith("app-info") and (200, {}, r.forward()[2].replace(b"Serve", b"Help"))
    evaluate(CASES, "--resume", url=gateway.url).expect(2, "instruction or tools has changed")


def test_a_server_with_no_free_instance_is_asked_again(gateway, evaluate):
    gateway.fault = lambda request: sum(own.path == request.path for own in gateway.requests) < 2 and BUSY
    outcome = evaluate(CASES[1:], url=gateway.url).expect(0)
    assert sum(request.path == "/run_sse" for request in gateway.requests) == 2
    assert outcome.turn()["seconds"] < 2  # The wait is not the agent's.


def test_a_server_that_stays_busy_is_an_error(gateway, evaluate):
    gateway.fault = at("/run_sse", 429, {}, b"Rate exceeded.")
    assert_errors(evaluate(CASES, url=gateway.url), "429 Too Many Requests: Rate exceeded.")


def test_a_message_that_reached_the_agent_is_not_sent_again_after_a_429(gateway, evaluate):
    gateway.fault = lambda request: request.path == "/run_sse" and request.forward() and (429, {}, b"")
    assert_errors(evaluate(CASES, url=gateway.url), "429")
    assert sum(request.path == "/run_sse" for request in gateway.requests) == len(CASES)


@pytest.mark.every_adk
def test_an_instance_that_lacks_the_session_is_explained(gateway, evaluate):
    def to_another_instance(request):
        if request.path == "/run_sse":
            request.body = json.dumps(json.loads(request.body) | {"sessionId": "kept-elsewhere"}).encode()

    gateway.fault = to_another_instance
    assert_errors(evaluate(CASES, url=gateway.url), "Session not found", "several instances", "--session_service_uri")
