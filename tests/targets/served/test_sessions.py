"""Each attempt has a session of its own, and leaves nothing on the server. The `server` fixture checks that too."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.project import REPO
from tests.targets.served.conftest import eval_set, script
from tests.targets.served.servers import wait_until


def keeps(key, **fields):
    return {"input": script({"keep": {"key": key, "value": "x"}}), "checks": [{"called": "keep"}], **fields}


def keeps_as(user, key, **session):
    return eval_set(keeps(key)["input"], user_id=user, **session)


def results(outcome):
    return [run["turns"][0]["tool_calls"][0]["result"] for run in outcome.case()["runs"]]


@pytest.mark.every_adk
def test_attempts_share_no_user_and_no_state(evaluate):
    seen = results(evaluate([keeps("user:name")], "--num_runs", 3, "--parallelism", 1).expect(0))
    assert [result.get("before") for result in seen] == [None] * 3
    assert len({result["user"] for result in seen}) == len({result["session"] for result in seen}) == 3


def test_a_case_names_its_user_and_session(evaluate):
    outcome = evaluate(keeps_as("u 7@shop", "cart", session_id="s-1"), "--num_runs", 3).expect(0)
    assert {(r.get("before"), r["user"], r["session"]) for r in results(outcome)} == {(None, "u 7@shop", "s-1")}


def test_a_real_users_session_is_neither_used_nor_deleted(server, evaluate):
    path = "/apps/shop/users/ada/sessions"
    theirs = server.http.post(path, json={"sessionId": "s-1", "state": {"cart": "hers"}}).json()
    evaluate(keeps_as("ada", "user:name", session_id="s-1")).expect(3, "'ada' has sessions on the server")
    assert [(after := server.http.get(f"{path}/s-1").json())["state"], after["events"]] == [theirs["state"], []]
    server.http.delete(f"{path}/s-1")


def test_state_that_stays_with_a_named_user_decides_no_later_attempt(evaluate):
    outcome = evaluate(keeps_as("bob", "user:name"), "--num_runs", 2)
    outcome.expect(3, "which stays with the user 'bob'", "has the state 'user:name' on the server")
    assert sorted(run["status"] for run in outcome.case()["runs"]) == ["error", "pass"]


def test_app_state_is_warned_of_and_not_judged(evaluate):
    outcome = evaluate([keeps("app:motd", final_state={"app:motd": "x"})])
    outcome.expect(3, "stays on the server for every user", "`app:` state is shared")


@pytest.mark.every_adk
def test_a_time_out_deletes_the_session(server, evaluate):
    case = {"input": script({"hang": {"sign": "timed-out"}}), "checks": [{"not_called": "wipe"}]}
    evaluate([case], "--timeout", 1).expect(3, "time limit of 1 s")
    assert server.sessions == []


def test_ctrl_c_deletes_every_session(project, server):
    signs = [f"hangs-{number}" for number in range(3)]
    project.write("suite.json", [{"id": s, "input": script({"hang": {"sign": s}}), "tier": 3} for s in signs])
    command = [sys.executable, "-m", "adk_edd", "eval", server.url, "suite.json", "--app", "shop"]
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": str(REPO)},
        stderr=subprocess.PIPE,
    ) as process:
        try:
            wait_until(lambda: all((server.folder / sign).exists() for sign in signs))
            assert len(server.sessions) == 3
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), b"Traceback" in process.stderr.read()) == (130, False)
        finally:
            process.kill()
    assert server.sessions == []


def test_a_session_whose_creation_was_not_heard_of_is_deleted(server, gateway, evaluate):
    gateway.fault = lambda r: r.command == "POST" and r.forward() and (504, {}, b"")
    evaluate([keeps("cart")], url=gateway.url).expect(3, "504")
    assert [request.command for request in gateway.requests].count("DELETE") == 1
    assert server.sessions == []


def test_another_users_session_is_never_taken_for_ours(gateway, evaluate):
    listed = 200, {}, json.dumps([{"id": "s-1", "userId": "ada"}]).encode()
    gateway.fault = lambda r: r.path.endswith("/sessions") and (listed if r.command == "GET" else (504, {}, b""))
    evaluate([keeps("cart")], url=gateway.url).expect(3, "504")
    assert "DELETE" not in [request.command for request in gateway.requests]


def test_a_session_that_cannot_be_deleted_is_named(server, gateway, evaluate):
    gateway.fault = lambda request: request.command == "DELETE" and (405, {}, b"")
    outcome = evaluate([keeps("cart")], url=gateway.url)
    [(user, session)] = server.sessions
    server.http.delete(f"/apps/shop/users/{user}/sessions/{session}")
    outcome.expect(0, f"the session {session} of the user {user} was not cleaned up")
