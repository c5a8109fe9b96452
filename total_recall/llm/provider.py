"""One call, through litellm or an agent program, and what litellm knows about a model."""

import os
import re
import time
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
from total_recall.llm.routes import TOOLS_ARE_OFF, Route
from total_recall.llm.tasks import ModelDown, ModelTimedOut, RateLimited, UnusableReply

_UNKNOWN_CONTEXT_TOKENS = 8192
_AGENT_CONTEXT_TOKENS = 100_000
_REFUSED = (400, 413, 422)
# Providers also answer 400 to faults that every input would meet.
_ABOUT_THE_ACCOUNT = r"(?i)model|provider|key|credit|billing|balance|quota|param|unsupported"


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
    request = {
        "model": route.litellm_name,
        "messages": [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.material},
        ],
        "max_tokens": max_tokens,
        "timeout": workspace.settings.models.timeout_seconds,
        "api_base": route.base_url or None,
        # Without a stand-in, litellm would hand OPENAI_API_KEY to whichever server this is.
        "api_key": route.api_key.reveal() or ("none" if route.base_url else None),
        "extra_headers": {"HTTP-Referer": referer} if referer else None,
        "max_retries": 0,
        "drop_params": True,
    }
    niceties = {"temperature": 0.2, "response_format": {"type": "json_object"}}
    try:
        with lend_variables(workspace.dotenv):  # a provider's key, region and so on
            try:
                return _read(litellm.completion(**request, **niceties))
            except litellm.BadRequestError as error:
                if not any(name in str(error) for name in niceties):
                    raise
                return _read(litellm.completion(**request))
    except Exception as error:  # each provider's client has errors of its own
        raise _explained(error) from None


def _explained(error: Exception) -> Failure:
    litellm, status = load_litellm(), getattr(error, "status_code", 0)
    reason = shorten(_plainly(one_line(redact(str(error)))), 300)
    if isinstance(error, litellm.ContextWindowExceededError):
        return UnusableReply(f"the input does not fit; set models.context_tokens ({reason})")
    is_about_input = status in _REFUSED and not re.search(_ABOUT_THE_ACCOUNT, reason)
    if is_about_input or isinstance(error, litellm.ContentPolicyViolationError):
        return UnusableReply(f"the input was refused ({reason})")
    if status == 429:
        return RateLimited(reason, _retry_after(error))
    return ModelTimedOut(reason) if isinstance(error, litellm.Timeout) else ModelDown(reason)


def _plainly(reason: str) -> str:
    """litellm names the kind of error twice, and calls every compatible server OpenAI."""
    reason = reason.replace("litellm.", "").replace("OpenAIException - ", "")
    return re.sub(r"^(\w+: )\1+", r"\1", reason)


def _retry_after(error: Exception) -> float | None:
    """The header holds seconds or a date."""
    from email.utils import parsedate_to_datetime

    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = str(headers.get("retry-after", ""))
    try:
        seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        seconds = number(value, 0, 1e9, 0)
    return seconds if seconds > 0 else None


def context_tokens(route: Route) -> int:
    return route.context_tokens or int(
        _facts(route).get("max_input_tokens") or _UNKNOWN_CONTEXT_TOKENS
    )


def price_usd(route: Route, input_tokens: int, output_tokens: int) -> float:
    """Nothing, if the price is not known."""
    if any(route.usd_per_million):
        rates = [price / 1e6 for price in route.usd_per_million]
    else:
        rates = [_facts(route).get(f"{side}_cost_per_token") or 0 for side in ("input", "output")]
    return input_tokens * rates[0] + output_tokens * rates[1]


def _read(response: Any) -> Completion:
    choice, usage = response.choices[0], getattr(response, "usage", None)
    text = (choice.message.content or "").strip() or getattr(
        choice.message, "reasoning_content", ""
    )
    billed = getattr(usage, "cost", None)
    return Completion(
        text or "",
        choice.finish_reason or "",
        getattr(usage, "prompt_tokens", 0) or 0,
        getattr(usage, "completion_tokens", 0) or 0,
        billed if isinstance(billed, int | float) else None,
    )


def _facts(route: Route) -> dict[str, Any]:
    """Read from the bundled table: `get_model_info` would ask some providers over the network."""
    if route.agent:
        return {"max_input_tokens": _AGENT_CONTEXT_TOKENS} if route.agent in TOOLS_ARE_OFF else {}
    return listing(route.litellm_name)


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
