"""An agent served over A2A on loopback, by ADK's own server."""

import socket
import threading

import uvicorn
from starlette.responses import Response


class A2aServer:
    def __init__(self, agent):
        from google.adk.a2a.utils.agent_to_a2a import to_a2a

        self._socket = socket.create_server(("127.0.0.1", 0))
        port = self._socket.getsockname()[1]
        self.card_url = f"http://127.0.0.1:{port}/.well-known/agent-card.json"
        self.requests, self.down = 0, False
        self._app = to_a2a(agent, host="127.0.0.1", port=port)
        self._server = uvicorn.Server(uvicorn.Config(self, log_level="critical", interface="asgi3"))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    async def __call__(self, scope, receive, send):
        is_message = scope.get("method") == "POST"
        self.requests += is_message
        await (Response(status_code=503) if self.down and is_message else self._app)(scope, receive, send)

    def close(self):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()
        self._socket.close()
