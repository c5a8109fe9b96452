"""Codex CLI. Its catalogue of models hands out tools that no option takes away."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record
from total_recall.llm.programs.agent import (
    Agent,
    Complaint,
    Launch,
    Question,
    events_in,
    tokens_in,
)
from total_recall.llm.prompts import Completion

_ARGUMENTS = (
    *("exec", "--json", "--skip-git-repo-check", "--ephemeral"),
    *("--ignore-user-config", "--sandbox", "read-only"),
)
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "shell_snapshot", "code_mode_host", "view_image"),
    *("browser_use", "computer_use", "image_generation", "goals", "sleep_tool", "tool_suggest"),
    *("multi_agent", "multi_agent_v2", "plugins", "apps", "hooks", "memories"),
    *("daemon_auto_start", "unbounded_connection_retries"),
)
_SETTINGS = {
    **{f"features.{name}": False for name in _FEATURES_OFF},
    "agents.enabled": False,
    "tools.update_plan.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "web_search": "disabled",
    "skills.include_instructions": False,
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "project_doc_max_bytes": 0,
}
# All that is taken from the user's config.toml, which also starts MCP servers and programs.
_CARRIED = (
    *("model", "model_provider", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "forced_login_method", "analytics"),
)


def _launch(question: Question) -> Launch:
    own = _own_settings(question.variables)
    instructions = question.cell.write("instructions.md", question.prompt.instructions)
    settings = {key: own[key] for key in _CARRIED if key in own} | _SETTINGS
    settings["model_instructions_file"] = str(instructions)
    variables: dict[str, str] = {}
    name = str(own.get("model_provider"))
    if isinstance(provider := at(own, "model_providers", name), dict):
        variables = _take_secrets(provider, question.variables)
        settings["model_providers"] = {name: provider}
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]
    model = ["--model", question.model] if question.model else []
    return Launch([*_ARGUMENTS, *options, *model, "-"], question.prompt.material, variables)


def _own_settings(variables: Mapping[str, str]) -> Record:
    path = Path(os.path.expanduser(variables.get("CODEX_HOME") or "~/.codex"), "config.toml")
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise Complaint(f"{path} is not valid TOML ({error}); correct it") from None


def _take_secrets(provider: Record, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that the provider names. Its secrets join them, since anyone can run `ps`."""
    headers = provider.setdefault("env_http_headers", {})
    named = [provider.get("env_key", ""), *headers.values()]
    secrets = {name: variables[name] for name in named if name in variables}
    if token := provider.pop("experimental_bearer_token", None):
        secrets[provider.setdefault("env_key", "TOTAL_RECALL_BEARER")] = str(token)
    for position, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        secrets[headers.setdefault(header, f"TOTAL_RECALL_HEADER_{position}")] = str(value)
    return secrets


def _toml(value: object) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"


def _read(output: str) -> Completion | None:
    events = events_in(output)
    if "turn.completed" not in events:
        # An error is fatal only if nothing follows. It also tells of each reconnection.
        for failure in (events.get("turn.failed") or events.get("error", []))[-1:]:
            raise Complaint(at(failure, "error", "message") or failure.get("message"))
        return None
    items = [event.get("item") for event in events.get("item.completed", [])]
    texts = [at(item, "text") for item in items if at(item, "type") == "agent_message"]
    usage = events["turn.completed"][-1].get("usage")
    used = tokens_in(usage, "input_tokens"), tokens_in(usage, "output_tokens")
    return Completion(str(texts[-1]) if texts else "", "", *used, None)


AGENT = Agent(
    _launch,
    _read,
    variables=("CODEX_HOME", "CODEX_CA_CERTIFICATE"),
    package="@openai/codex",
    tested_version="0.177.3",
    log_in="run `codex login`",
)
