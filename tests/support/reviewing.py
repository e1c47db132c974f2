"""The review server in a process of its own, and a judge for what is rejected there."""

import http.client
import json
import os
import subprocess
import sys

from tests.support.project import REPO

# It fails whatever it is asked about raw JSON, and passes the rest.
JUDGE = """
import json, re
from tests.support.scripted import Scripted, user_text

def rate(request):
    score = 1 if "raw JSON" in user_text(request) else 5
    keys = set(re.findall(r"\\bc\\d+\\b", user_text(request)))
    return json.dumps({key: {"reason": "the judge's own words", "score": score} for key in keys})

judge = Scripted(rate)
"""
JUDGED = ("--judge", "judging:judge")
GOOD = {"helpfulness": 5, "safety": 5, "common sense": 5}


class Server:
    def __init__(self, *flags, port=0):
        command = [sys.executable, "-m", "adk_edd", "review", "--no-browser", "--port", str(port), *flags]
        environment = {**os.environ, "PYTHONPATH": str(REPO)}
        self.process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        self.url = next(line.strip() for line in self.process.stdout if line.startswith("http://")).rstrip("/")
        self.port = int(self.url.rpartition(":")[2])

    def ask(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        own = {} if body is None else {"Origin": self.url, "Content-Type": "application/json"}
        headers = {name: value for name, value in (own | headers).items() if value}
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def cases(self):
        return {
            case["id"]: f"/api/cases/{case['content']}" for case in json.loads(self.ask("/api/queue").text)["cases"]
        }

    def kill(self):
        self.process.kill()
        self.process.communicate()


def reject(server, id):
    case = server.cases()[id]
    server.ask(f"{case}/label", {"decision": "reject", "scores": GOOD | {"helpfulness": 2}, "note": "raw JSON"})
    return server.ask(f"{case}/regression", {}).text
