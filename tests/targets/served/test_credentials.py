"""Headers reach the server, and no output."""

import base64
import json
import sys
from pathlib import Path

import pytest

from adk_edd import CannotJudge, InputError, run_agent_with_mocks_sync, run_eval_suite
from tests.targets.served.servers import Gateway

TOKEN, KEY, PASSWORD = "eyJhbGciOi.J9-Zq/x+7=", "opensesame", "p@ss/w0rd"
HEADERS = "--header", f"Authorization: Bearer {TOKEN}", "--header", f"X-Api-Key:{KEY}"
FILES = "--json", "run.json", "--junit", "run.xml", "--html", "run.html", "--markdown", "run.md"
CASES = [{"id": word, "input": "Hi ECHO", "checks": [{"contains": word}]} for word in ("Hi", "Bye")]


@pytest.fixture(autouse=True)
def _no_earlier_headers(monkeypatch):
    monkeypatch.setattr("adk_edd.support.privacy.masking._headers", {})


def assert_nowhere(output, *secrets):
    texts = {str(file): file.read_text() for file in Path().rglob("*") if file.is_file()} | {"the screen": output}
    assert [(name, secret) for name, text in texts.items() for secret in secrets if secret in text] == []


def echoes(request):
    """In the agent's answer, as whole headers and in parts."""
    value = request.headers["Authorization"]
    echo = f"{value}; {value.split()[1]}; {request.headers['X-Api-Key']}"
    if request.path == "/run_sse":
        status, headers, body = request.forward()
        return status, headers | {"X-Seen": echo}, body.replace(b"ECHO", echo.encode())


@pytest.mark.every_adk
def test_headers_that_the_agent_repeats(project, gateway, evaluate, caplog):
    gateway.fault = echoes
    with caplog.at_level("DEBUG"):
        flags = *HEADERS, *FILES, "--print_detailed_results", "--log_level", "debug"
        outcome = evaluate(CASES, *flags, url=gateway.url).expect(1, "(hidden header_Authorization)")
    assert outcome.statuses == {"Hi": "pass", "Bye": "fail"}
    assert {(r.headers["Authorization"], r.headers["X-Api-Key"]) for r in gateway.requests} == {
        (f"Bearer {TOKEN}", KEY)
    }
    assert_nowhere(outcome.output + caplog.text, TOKEN, KEY)


def test_a_leak_of_a_header_is_never_rescored_as_a_pass(project, gateway, evaluate, monkeypatch):
    gateway.fault, cases = echoes, [{"id": "a", "input": "ECHO", "checks": [{"not_contains": KEY}]}]
    evaluate(cases, *HEADERS, "--json", "run.json", url=gateway.url).expect(1)
    monkeypatch.setattr("adk_edd.support.privacy.masking._headers", {})  # as in a new process
    project.run("rescore", "run.json", "suite.json").expect(3, "in place of a credential")


@pytest.mark.parametrize("status", [400, 401, 500])
def test_headers_that_an_error_repeats(gateway, evaluate, status):
    gateway.fault = lambda r: (status, {}, json.dumps({"detail": r.headers.items()[-3:] + r.headers.items()}).encode())
    outcome = evaluate(CASES, *HEADERS, "--header", "X-Pin: q7z", *FILES, url=gateway.url).expect(3, str(status))
    assert_nowhere(outcome.output, TOKEN, KEY, "q7z")


def test_a_login_in_the_url(gateway, evaluate):
    gateway.fault = lambda r: r.path == "/run_sse" and (500, {}, f"{r.headers['Authorization']} {PASSWORD}".encode())
    outcome = evaluate(CASES, *FILES, url=gateway.url.replace("//", "//ada:p%40ss%2Fw0rd@"))
    login = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
    assert {request.headers["Authorization"] for request in gateway.requests} == {f"Basic {login}"}
    assert_nowhere(outcome.expect(3, f"adk-edd eval {gateway.url} ").output, login, "w0rd")


def test_no_redirect_is_followed(server, gateway, evaluate):
    other = Gateway(server)
    try:
        gateway.fault = lambda request: (307, {"Location": f"{other.url}{request.path}?key={KEY}"}, b"")
        outcome = evaluate(CASES, *HEADERS, url=gateway.url).expect(3, f"to {other.url}. No redirect is followed")
    finally:
        other.close()
    assert other.requests == []
    assert_nowhere(outcome.output, KEY)


@pytest.mark.parametrize(
    ("url", "flags", "message"),
    [
        ("http://HOST", ["--header", f"Bearer {KEY}"], "--header number 1 must have the form"),
        ("http://HOST", ["--header", "Authorization:", "Bearer", KEY], "--header number 1 must have the form"),
        ("http://HOST", ["--header", f"A: {KEY}\nB: c"], "on one line"),
        ("http://HOST", ["--header", f"A: {KEY}é"], "ASCII"),
        ("http://HOST", ["--header", f"Content-Length: {KEY}"], "cannot set Content-Length"),
        (f"http://ada:{KEY}@HOST", ["--header", "authorization: x"], "more than one Authorization"),
        (f"http://HOST?key={KEY}", [], "cannot have a ? or # part"),
        (f"http://ada:{KEY}/x@HOST", [], "must have the form"),
        (f"ftp://ada:{KEY}@HOST", [], "must have the form"),
    ],
)
def test_bad_input_is_not_repeated(gateway, evaluate, url, flags, message):
    outcome = evaluate(CASES, *flags, url=url.replace("HOST", gateway.url.removeprefix("http://"))).expect(2, message)
    assert_nowhere(outcome.output, KEY)
    assert gateway.requests == []


def test_the_python_api(gateway):
    gateway.fault = echoes
    options = {"app": "shop", "header": {"Authorization": f"Bearer {TOKEN}", "X-Api-Key": KEY}}
    result = run_eval_suite(gateway.url, CASES, **options)
    assert [case.status for case in result.cases] == ["pass", "fail"]
    assert_nowhere(f"{result} {result.cases} {result.run}", TOKEN, KEY)
    assert run_agent_with_mocks_sync(gateway.url, "Hi", **options) == "You said: Hi"

    gateway.requests.clear()
    with pytest.raises(InputError, match="cannot be mocked"):
        run_agent_with_mocks_sync(gateway.url, "Hi", {"find": {"returns": 1}}, **options)
    with pytest.raises(InputError, match="--model cannot be used"):
        run_eval_suite(gateway.url, CASES, model="other", **options)
    assert gateway.requests == []
    with pytest.raises(CannotJudge, match="serves no app"):
        run_agent_with_mocks_sync(gateway.url, "Hi", **options | {"app": "other"})


def test_under_pytest(project, gateway):
    gateway.fault = echoes
    project.write("evals.json", [*CASES, {"id": "tier_1", "tier": 1, "input": "Hi", "trajectory": ["find"]}])
    project.write("pytest.ini", f"[pytest]\nadk_edd_agent = {gateway.url}\nadk_edd_suites = evals.json\n")
    headers = [word.replace("--header", "--edd-header") for word in HEADERS]
    outcome = project.execute(sys.executable, "-m", "pytest", "--edd-app", "shop", *headers, "--junitxml", "out.xml")
    outcome.expect(1, "1 failed, 1 passed", "1 error", "cannot stop at tier 1")
    assert_nowhere(outcome.expect(1, f"adk-edd eval {gateway.url} evals.json:Bye --app shop").output, TOKEN, KEY)
