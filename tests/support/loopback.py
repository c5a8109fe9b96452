"""Real HTTP servers on loopback, whose answers a test scripts."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import MappingProxyType


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    body: object = field(default_factory=dict)
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    """Gives the scripted answers in turn, then the last one for ever.

    An answer may be a function of the request. Anything but an `Answer` is a body with status 200.
    """

    def __init__(self):
        self.requests = []
        self._answers = [Answer()]
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                answer = owner.answer(Request(self.command, self.path, headers, body))
                data = answer.body
                headers = {}
                if not isinstance(data, bytes | str):
                    data, headers = json.dumps(data), {"Content-Type": "application/json"}
                data = data.encode() if isinstance(data, str) else data
                self.send_response(answer.status)
                for name, value in {
                    "Content-Length": len(data),
                    **headers,
                    **answer.headers,
                }.items():
                    self.send_header(name, str(value))
                with contextlib.suppress(OSError):  # the client may have given up
                    self.end_headers()
                    self.wfile.write(data)

            do_GET = do_POST = respond  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *answers):
        self._answers = list(answers)

    def use_tls(self, context):
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def answer(self, request):
        self.requests.append(request)
        answer = self._answers.pop(0) if len(self._answers) > 1 else self._answers[0]
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else self.wrap(answer, request)

    def wrap(self, body, request):
        return Answer(body)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


@dataclass
class CutOff:
    text: str


DOWN = Answer({"error": {"message": "the model is overloaded"}}, 503)


class ModelServer(Server):
    """Speaks OpenAI's protocol. A scripted answer is the model's text, or data to say as JSON."""

    # What it says of itself, by path.
    pages = MappingProxyType({})

    def answer(self, request):
        if request.method == "GET":
            return Answer(
                self.pages.get(request.path, {}), 200 if request.path in self.pages else 404
            )
        return super().answer(request)

    def wrap(self, body, request):
        text = body.text if isinstance(body, CutOff) else body
        text = text if isinstance(text, str) else json.dumps(text)
        usage = {"prompt_tokens": len(request.body) // 4, "completion_tokens": len(text) // 4}
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "length" if isinstance(body, CutOff) else "stop",
        }
        usage["total_tokens"] = sum(usage.values())
        return Answer(
            {
                "id": "1",
                "object": "chat.completion",
                "model": "m",
                "choices": [choice],
                "usage": usage,
            }
        )

    @property
    def prompts(self):
        """The material of each call, without the instructions."""
        return [request.json["messages"][-1]["content"] for request in self.requests]
