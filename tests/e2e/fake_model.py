"""A model that speaks each agent's protocol, and always says the same."""

import json
import re
from functools import partial

from loopback import Answer, Server

REPLY = "Noted."


class FakeModel(Server):
    def __init__(self, reply=REPLY):
        super().__init__()
        self._usual = partial(_answer, reply)
        self.script(self._usual)

    def call_the_shell_first(self, agent, command):
        """As a model does that was told to by its input, whether or not it has such a tool."""
        events = "".join(_SHELL_CALLS[agent](command))
        self.script(Answer(events, headers={"Content-Type": "text/event-stream"}), self._usual)

    def call_tools(self, *calls):
        """Over chat completions, one after another. Each is a name's pattern and arguments."""

        def answer(request):
            body = request.json if request.path.endswith("/chat/completions") else {}
            done = sum(message["role"] == "tool" for message in body.get("messages", ()))
            names = [tool["function"]["name"] for tool in body.get("tools", ())]
            for pattern, arguments in calls[done : done + 1]:
                for name in filter(re.compile(pattern).search, names):
                    events = "".join(_chat_completions_call(f"call_{done}", name, arguments))
                    return Answer(events, headers={"Content-Type": "text/event-stream"})
            return self._usual(request)

        self.script(answer)

    def only_reply(self):
        self.script(self._usual)


def _answer(reply, request):
    for route, events in _ROUTES.items():
        if request.path.partition("?")[0].endswith(route):
            return Answer("".join(events(reply)), headers={"Content-Type": "text/event-stream"})
    return Answer({"error": {"message": "no such route"}}, 404)


def _data(record):
    return f"data: {json.dumps(record)}\n\n"


def _named(name, **fields):
    return f"event: {name}\n{_data({'type': name, **fields})}"


def _anthropic(reply):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "demo-1", "content": []}
    yield _named("message_start", message=message | {"usage": usage})
    yield _named("content_block_start", index=0, content_block={"type": "text", "text": ""})
    yield _named("content_block_delta", index=0, delta={"type": "text_delta", "text": reply})
    yield _named("content_block_stop", index=0)
    yield _named("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
    yield _named("message_stop")


def _responses(reply):
    content = [{"type": "output_text", "text": reply}]
    item = {"type": "message", "id": "m", "role": "assistant", "content": content}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield _named("response.created", response={"id": "r"})
    yield _named("response.output_item.done", item=item)
    yield _named("response.completed", response={"id": "r", "usage": usage})


def _gemini(reply):
    candidate = {"content": {"role": "model", "parts": [{"text": reply}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    yield _data({"candidates": [candidate], "usageMetadata": usage})


def _chat_completions(reply):
    chunk = {"id": "c", "object": "chat.completion.chunk", "model": "demo-1"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    yield _data(chunk | {"choices": [{"index": 0, "delta": {"content": reply}}]})
    last = {"index": 0, "delta": {}, "finish_reason": "stop"}
    yield _data(chunk | {"choices": [last], "usage": usage})
    yield "data: [DONE]\n\n"


def _chat_completions_call(id, name, arguments):
    chunk = {"id": "c", "object": "chat.completion.chunk", "model": "demo-1"}
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": id, "type": "function", "function": function}
    delta = {"role": "assistant", "tool_calls": [call]}
    yield _data(chunk | {"choices": [{"index": 0, "delta": delta}]})
    yield _data(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]})
    yield "data: [DONE]\n\n"


def _anthropic_shell(command):
    start, *_, stop = _anthropic("")
    block = {"type": "tool_use", "id": "t", "name": "Bash", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    yield start
    yield _named("content_block_start", index=0, content_block=block)
    yield _named("content_block_delta", index=0, delta=delta)
    yield _named("content_block_stop", index=0)
    yield _named("message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 1})
    yield stop


def _responses_shell(command):
    start, _, stop = _responses("")
    arguments = json.dumps({"cmd": command})
    direct = {"type": "function_call", "name": "exec_command", "arguments": arguments}
    script = f"text(await tools.exec_command({arguments}))"
    scripted = {"type": "custom_tool_call", "name": "exec", "input": script}
    yield start
    for item in (direct, scripted):
        yield _named("response.output_item.done", item=item | {"call_id": item["name"]})
    yield stop


def _gemini_shell(command):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    candidate = {"content": {"role": "model", "parts": [call]}, "finishReason": "STOP"}
    yield _data({"candidates": [candidate]})


_SHELL_CALLS = {"claude": _anthropic_shell, "codex": _responses_shell, "gemini": _gemini_shell}
_ROUTES = {
    "/v1/messages": _anthropic,
    "/v1/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/v1/chat/completions": _chat_completions,
}
