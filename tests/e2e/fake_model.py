"""A model that speaks each agent's protocol, and always says the same."""

import json

from loopback import Answer, Server

REPLY = "Noted."


class FakeModel(Server):
    def __init__(self):
        super().__init__()
        self.script(_answer)


def _answer(request):
    for route, events in _ROUTES.items():
        if request.path.partition("?")[0].endswith(route):
            return Answer("".join(events()), headers={"Content-Type": "text/event-stream"})
    return Answer({"error": {"message": "no such route"}}, 404)


def _data(record):
    return f"data: {json.dumps(record)}\n\n"


def _named(name, **fields):
    return f"event: {name}\n{_data({'type': name, **fields})}"


def _anthropic():
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "demo-1", "content": []}
    yield _named("message_start", message=message | {"usage": usage})
    yield _named("content_block_start", index=0, content_block={"type": "text", "text": ""})
    yield _named("content_block_delta", index=0, delta={"type": "text_delta", "text": REPLY})
    yield _named("content_block_stop", index=0)
    yield _named("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
    yield _named("message_stop")


def _responses():
    content = [{"type": "output_text", "text": REPLY}]
    item = {"type": "message", "id": "m", "role": "assistant", "content": content}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield _named("response.created", response={"id": "r"})
    yield _named("response.output_item.done", item=item)
    yield _named("response.completed", response={"id": "r", "usage": usage})


def _gemini():
    candidate = {"content": {"role": "model", "parts": [{"text": REPLY}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    yield _data({"candidates": [candidate], "usageMetadata": usage})


def _chat_completions():
    chunk = {"id": "c", "object": "chat.completion.chunk", "model": "demo-1"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    yield _data(chunk | {"choices": [{"index": 0, "delta": {"content": REPLY}}]})
    last = {"index": 0, "delta": {}, "finish_reason": "stop"}
    yield _data(chunk | {"choices": [last], "usage": usage})
    yield "data: [DONE]\n\n"


_ROUTES = {
    "/v1/messages": _anthropic,
    "/v1/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/v1/chat/completions": _chat_completions,
}
