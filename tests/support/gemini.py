"""A loopback server that speaks the Gemini API's generateContent protocol."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from adk_edd.checks.judge.exam import GROUNDING_EXAM, RATING_EXAM
from tests.support.openai import completion

_STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


def reply(*parts, finish="STOP"):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return 200, {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
        "modelVersion": "gemini-loopback-001",
    }


def function_call(name, /, **args):
    return {"functionCall": {"name": name, "args": args}}


def failure(code, message="Try again later."):
    return code, {"error": {"code": code, "message": message, "status": _STATUSES.get(code, "UNAVAILABLE")}}


class GeminiServer(ThreadingHTTPServer):
    """Gives `replies` in order; the last repeats. Each is (status, body[, headers]) or a function of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = [reply("Hello.")]
        self.requests = []  # each is {"path", "key", "body"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


def _answer_to_the_exam(request):
    """Answer as a sound judge would. The exam has tests of its own, so here it stays out of `requests`."""
    for question in (question for question in RATING_EXAM if question.reply in request):
        if "reply_to_check" not in request:
            return json.dumps({"c1": {"reason": "By the key.", "score": 5 if question.is_good else 1}})
    for question in (question for question in GROUNDING_EXAM if question.reply in request):
        claim = {"claim": question.reply, "quote": "in transit" * question.is_good, "supported": question.is_good}
        return json.dumps({"claims": [claim]})
    return None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        requests, replies = self.server.requests, self.server.replies
        if text := _answer_to_the_exam(json.dumps(body)):
            answer = reply(text) if "contents" in body else completion(text)
        else:
            requests.append({"path": self.path, "key": self.headers["x-goog-api-key"], "body": body})
            answer = replies[min(len(requests), len(replies)) - 1]
        status, payload, *headers = answer(body) if callable(answer) else answer
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
