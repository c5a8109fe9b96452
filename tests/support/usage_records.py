"""The records in which each agent's transcript counts tokens."""

from conftest import NOW


def claude(id, output, model="demo-1", **fields):
    usage = {"input_tokens": 9, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 70}
    message = {"id": id, "model": model, "usage": usage | {"output_tokens": output}}
    return {
        "type": "assistant",
        "requestId": f"r-{id}",
        "timestamp": NOW,
        "message": message,
    } | fields


def codex(kind, time=NOW, **payload):
    return {"timestamp": time, "type": kind, "payload": payload}


def counter(requests, time=NOW):
    """Each request is 100 tokens in, of which 40 are cached, and 10 out."""
    one = {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 10}
    total = {name: count * requests for name, count in one.items()}
    info = {"total_token_usage": total, "last_token_usage": one}
    return codex("event_msg", time, type="token_count", info=info)


def turn(id):
    return codex("turn_context", turn_id=id, model="demo-1")


def gemini(id):
    tokens = {"input": 900, "cached": 600, "tool": 5, "output": 12, "thoughts": 30}
    return {"id": id, "timestamp": NOW, "type": "gemini", "model": "demo-1", "tokens": tokens}


def openclaw(id):
    usage = {"input": 410, "output": 22, "cacheRead": 7, "cacheWrite": 3}
    message = {"role": "assistant", "model": "demo-1", "usage": usage}
    return {"type": "message", "id": id, "timestamp": NOW, "message": message}
