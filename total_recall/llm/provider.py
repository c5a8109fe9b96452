"""One call, through litellm or an agent program, and what litellm knows about a model."""

import contextlib
import os
import re
import time
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from total_recall.core.errors import Failure
from total_recall.core.outside.environment import lend_variables
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_json
from total_recall.llm.prompts import Completion, Prompt
from total_recall.llm.routes import LOCAL_PREFIXES, TOOLS_ARE_OFF, Route
from total_recall.llm.servers import Server, describe_server, is_local, root_of
from total_recall.llm.tasks import ModelDown, ModelTimedOut, RateLimited, TooLarge, UnusableReply

_UNKNOWN_CONTEXT_TOKENS = 8192
_AGENT_CONTEXT_TOKENS = 100_000
_REFUSED = (400, 422)
_TOO_LARGE = 413
_CLOSED = ("openai", "anthropic", "gemini", "vertex_ai-language")
_OLLAMA = ("ollama/", "ollama_chat/")
_LM_STUDIO_URL = "http://localhost:1234/v1"
_TRIVIAL = [{"role": "user", "content": "Answer with the one word OK."}]


def listing(model: str) -> Record:
    """What the table says of a model, with or without its provider in front; else nothing."""
    parts, table = model.split("/"), _table()
    names = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((table[name] for name in names if isinstance(table.get(name), dict)), {})


@cache
def _table() -> Record:
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    return read_json(Path(spec.origin).with_name("model_prices_and_context_window_backup.json"))


def complete(workspace: Workspace, route: Route, prompt: Prompt, max_tokens: int) -> Completion:
    if route.agent:
        from total_recall.llm.program_calls import AgentProgram

        return AgentProgram(workspace, route.agent).complete(prompt, route.agent_model)
    litellm = load_litellm()
    referer = workspace.settings.api.http_referer
    request = _connection(workspace, route) | {
        "messages": [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.material},
        ],
        "max_tokens": max_tokens,
        "extra_headers": {"HTTP-Referer": referer} if referer else None,
        "drop_params": True,
    }
    if _server(route).is_ollama:
        request["num_ctx"] = context_tokens(route)
        if route.base_url:
            request |= {"model": f"ollama_chat/{route.name}", "api_base": root_of(route.base_url)}
    # Servers word a refusal in every way, so its cause is found by leaving things out.
    refusal = ""
    with lend_variables(workspace.dotenv):  # a provider's key, region and so on
        for changes in (_niceties(route, str(request["model"])), {}, {"messages": _TRIVIAL}):
            try:
                reply = _read(litellm.completion(**request | changes))
                break
            except Exception as error:  # each provider's client has errors of its own
                if "messages" in changes or not _is_refusal(error):
                    raise _explained(error) from None
                refusal = _reason(error)
    return reply._replace(refusal=refusal) if "messages" in changes else reply


def embed(
    workspace: Workspace, route: Route, texts: Sequence[str]
) -> tuple[list[list[float]], int]:
    """A vector for each text, and the tokens that were billed, if the provider says."""
    try:
        with lend_variables(workspace.dotenv):
            response = load_litellm().embedding(input=list(texts), **_connection(workspace, route))
        items = sorted(response.data, key=lambda item: item["index"])
        rows = [[float(value) for value in item["embedding"]] for item in items]
    except Exception as error:
        raise ModelDown(f"{route.name}: {_reason(error)}") from None
    if len(rows) != len(texts) or len({*map(len, rows)}) != 1 or not rows[0]:
        raise ModelDown(f"{route.name} did not answer with one vector for each text")
    return rows, getattr(response.usage, "prompt_tokens", 0) or 0


def _connection(workspace: Workspace, route: Route) -> Record:
    return {
        "model": route.litellm_name,
        "api_base": route.base_url or None,
        # Without a stand-in, litellm would hand OPENAI_API_KEY to whichever server this is.
        "api_key": route.api_key.reveal() or ("none" if route.base_url else None),
        "timeout": workspace.settings.models.timeout_seconds,
        "max_retries": 0,
    }


def _niceties(route: Route, model: str) -> Record:
    """Making notes needs little thought, and what a model thinks counts towards its reply."""
    niceties: Record = {"response_format": {"type": "json_object"}}
    if not (thinks_unasked(route) or "gemini-" in model):  # these loop or refuse if it is lowered
        niceties["temperature"] = 0.2
    usual = "none" if _is_local(route) else "low" if thinks_unasked(route) else ""
    if effort := route.reasoning_effort or usual:
        # litellm drops it for a model that it does not know.
        is_unknown = model.startswith(("openai/", "lm_studio/")) and not _facts(route)
        asked = {"reasoning_effort": effort}
        niceties |= {"extra_body": asked} if is_unknown else asked
    return niceties


def thinks_unasked(route: Route) -> bool:
    """Claude can think too, but only when it is asked to."""
    return bool(_facts(route).get("supports_reasoning")) and "claude" not in route.litellm_name


def _is_refusal(error: Exception) -> bool:
    """One that does not say whether the options, the input or the account is at fault."""
    litellm = load_litellm()
    is_named = (litellm.ContextWindowExceededError, litellm.ContentPolicyViolationError)
    return getattr(error, "status_code", 0) in _REFUSED and not isinstance(error, is_named)


def _explained(error: Exception) -> Failure:
    litellm, reason = load_litellm(), _reason(error)
    statuses = [getattr(each, "status_code", 0) for each in (*_causes(error), *_answers(error))]
    if _TOO_LARGE in statuses:
        return TooLarge(f"the request is too large, so the next will be smaller ({reason})")
    if isinstance(error, litellm.ContextWindowExceededError):
        return UnusableReply(f"the input does not fit; set models.context_tokens ({reason})")
    if isinstance(error, litellm.ContentPolicyViolationError):
        return UnusableReply(f"the input was refused ({reason})")
    if statuses[0] == 429:
        return RateLimited(reason, _retry_after(error))
    return ModelTimedOut(reason) if isinstance(error, litellm.Timeout) else ModelDown(reason)


def _causes(error: BaseException) -> list[BaseException]:
    """litellm's own error may lack the server's status and words."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def _answers(error: Exception) -> list[Any]:
    found = (getattr(cause, "response", None) for cause in _causes(error))
    return [answer for answer in found if answer is not None]


def _reason(error: Exception) -> str:
    said = str(error)
    if re.search(r"Error code: \d+\s*$", said):
        with contextlib.suppress(Exception):  # its body may be unread
            said += f" {_answers(error)[-1].text}"
    # litellm names the kind of error twice, and calls every compatible server OpenAI.
    said = one_line(redact(said)).replace("litellm.", "").replace("OpenAIException - ", "")
    return shorten(re.sub(r"^(\w+: )\1+", r"\1", said), 300)


def _retry_after(error: Exception) -> float | None:
    """The header holds seconds or a date. Gemini has it in the body."""
    from email.utils import parsedate_to_datetime

    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    in_body = re.findall(r"retryDelay\W+([\d.]+)s", str(error))
    value = str(headers.get("retry-after") or "".join(in_body[:1]))
    try:
        seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        seconds = number(value, 0, 1e9, 0)
    return seconds if seconds > 0 else None


def context_tokens(route: Route) -> int:
    if route.context_tokens:
        return route.context_tokens
    known = _server(route).context_tokens or _facts(route).get("max_input_tokens")
    return int(known or _UNKNOWN_CONTEXT_TOKENS)


def _is_local(route: Route) -> bool:
    """Nobody can run a closed model at home, so a server that offers one is a proxy."""
    if not is_local(route.base_url):
        return route.litellm_name.startswith(LOCAL_PREFIXES)
    maker = str(listing(route.name).get("litellm_provider"))
    return not maker.startswith(_CLOSED) or bool(re.search("oss|gemma", route.name))


def _server(route: Route) -> Server:
    if route.litellm_name.startswith(_OLLAMA):
        return Server(is_ollama=True)
    if not _is_local(route):
        return Server()
    url = route.base_url or route.lm_studio_url or _LM_STUDIO_URL
    return describe_server(url, route.api_key.reveal(), route.litellm_name.partition("/")[2])


def price_usd(route: Route, input_tokens: int, output_tokens: int) -> float:
    """Nothing, if the price is not known."""
    if any(route.usd_per_million):
        rates = [price / 1e6 for price in route.usd_per_million]
    else:
        rates = [_facts(route).get(f"{side}_cost_per_token") or 0 for side in ("input", "output")]
    return input_tokens * rates[0] + output_tokens * rates[1]


def has_known_price(route: Route) -> bool:
    """A local model and an agent's login are known to cost nothing by the call."""
    is_listed = "input_cost_per_token" in _facts(route) or any(route.usd_per_million)
    return is_listed or bool(route.agent) or _is_local(route)


def _read(response: Any) -> Completion:
    choice, usage = response.choices[0], getattr(response, "usage", None)
    said = (choice.message.content or "").strip()
    thought = getattr(choice.message, "reasoning_content", "") or ""
    tokens = getattr(usage, "completion_tokens", 0) or 0
    hidden = getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", 0) or 0
    mostly_thought = hidden * 2 > tokens or len(thought) > len(said) or said.startswith("<think>")
    billed = getattr(usage, "cost", None)
    return Completion(
        said or thought,
        choice.finish_reason or "",
        getattr(usage, "prompt_tokens", 0) or 0,
        tokens,
        billed if isinstance(billed, int | float) else None,
        ran_out_thinking=choice.finish_reason == "length" and mostly_thought,
    )


def _facts(route: Route) -> dict[str, Any]:
    """Read from the bundled table: `get_model_info` would ask some providers over the network."""
    if route.agent:
        return {"max_input_tokens": _AGENT_CONTEXT_TOKENS} if route.agent in TOOLS_ARE_OFF else {}
    return {} if _is_local(route) else listing(route.litellm_name)  # it only shares the name


@cache
def load_litellm() -> ModuleType:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or it fetches prices when imported
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # or it loads any .env that it finds
    os.environ.setdefault("LITELLM_LOG", "CRITICAL")
    import litellm  # takes seconds, so only a run with work for a model does it

    litellm.suppress_debug_info = True
    litellm.telemetry = False
    module: ModuleType = litellm
    return module
