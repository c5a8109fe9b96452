"""Model servers that the user runs: which kind each is, and how large its window really is."""

import ipaddress
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from total_recall.core.outside.http import BadAnswer, RequestFailed, send
from total_recall.core.text.values import at, number

_SECONDS = 3
# With which LM Studio loads a model that is asked for.
_LM_STUDIO_TOKENS = 4096


class Server(NamedTuple):
    # It cuts a long prompt without a word, and only its own API can set the window.
    is_ollama: bool = False
    context_tokens: int = 0


def is_local(url: str) -> bool:
    """On this machine or its network."""
    host = ""
    try:
        host = urlsplit(url).hostname or ""
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return bool(host) and ("." not in host or host.endswith((".local", ".lan", ".internal")))


def root_of(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1")


@cache
def describe_server(url: str, key: str, model: str) -> Server:
    """Each kind is known by a page that the others lack."""
    root = root_of(url)
    try:
        if at(_page(f"{root}/api/version", key), "version") and _page(f"{root}/api/tags", key):
            return Server(is_ollama=True)
        if tokens := at(_page(f"{root}/props", key), "default_generation_settings", "n_ctx"):
            return Server(context_tokens=_count(tokens))  # llama.cpp
        if entry := _listed(_page(f"{root}/api/v0/models", key)).get(model):  # LM Studio
            loaded = _count(at(entry, "loaded_context_length"))
            return Server(context_tokens=loaded or _LM_STUDIO_TOKENS)
        entry = _listed(_page(f"{root}/v1/models", key)).get(model)
        return Server(context_tokens=_count(at(entry, "max_model_len")))  # vLLM
    except RequestFailed:  # the call itself will say why
        return Server()


def models_at(url: str) -> list[str]:
    """Those that can chat. Raises `RequestFailed` if nothing answers there."""
    return [name for name in _listed(_page(f"{root_of(url)}/v1/models", "")) if "embed" not in name]


def _page(url: str, key: str) -> Any:
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        return send(
            "the model server", "GET", url, seconds=_SECONDS, redirects=0, headers=headers
        ).json()
    except RequestFailed as error:
        if error.response or isinstance(error, BadAnswer):
            return None
        raise


def _listed(page: object) -> dict[str, object]:
    entries = at(page, "data")
    return {str(at(one, "id")): one for one in entries} if isinstance(entries, list) else {}


def _count(value: object) -> int:
    return int(number(value, 0, 1e8, 0))
