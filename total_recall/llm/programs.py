"""How each agent program is started as a model, on the user's own login, and how it answers."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import json5

from total_recall.core.outside.programs import Sandbox
from total_recall.core.settings.sections import AgentSettings
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at, number, strings
from total_recall.core.workspace.records import Record, parse_record
from total_recall.llm.prompts import Completion, Prompt

_CLAUDE_ARGUMENTS = (
    "-p",
    # Only this format tells which tools it had, who pays, and when a limit ends.
    *("--output-format", "stream-json", "--verbose"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    "--safe-mode",  # no hooks, plugins or CLAUDE.md. Unlike --bare, it keeps the login
    "--no-session-persistence",
)
_CLAUDE_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or it reads any @file, even with no tools
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # an update would be ended halfway
    "CLAUDE_CODE_MAX_RETRIES": "1",
}
_CLAUDE_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_CLAUDE_FINISH_REASONS = {"max_tokens": "length", "refusal": "content_filter"}

_CODEX_ARGUMENTS = (
    *("exec", "--json", "--skip-git-repo-check", "--ephemeral"),
    *("--ignore-user-config", "--sandbox", "read-only"),
)
_CODEX_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "shell_snapshot", "code_mode_host", "view_image"),
    *("browser_use", "computer_use", "image_generation", "goals", "sleep_tool", "tool_suggest"),
    *("multi_agent", "multi_agent_v2", "plugins", "apps", "hooks", "memories"),
    *("daemon_auto_start", "unbounded_connection_retries"),
)
_CODEX_SETTINGS = {
    **{f"features.{name}": False for name in _CODEX_FEATURES_OFF},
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
_CODEX_CARRIED = (
    *("model", "model_provider", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "forced_login_method", "analytics"),
)

_GEMINI_LOGIN_FILES = (
    *("oauth_creds.json", "gemini-credentials.json", "google_accounts.json"),
    "installation_id",
)
_GEMINI_NO_TOOLS = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
_GEMINI_SETTINGS = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
# Where a key is what the user chose to log in with, it is handed over.
_GEMINI_KEYS = {"gemini-api-key": "GEMINI_API_KEY", "vertex-ai": "GOOGLE_API_KEY"}


class Question(NamedTuple):
    prompt: Prompt
    model: str  # empty for the agent's own choice
    sandbox: Sandbox
    variables: Mapping[str, str]  # all of the workspace's. Few of them go to the program


class Launch(NamedTuple):
    arguments: Sequence[str]
    stdin: str
    variables: Mapping[str, str] = {}


class Agent(NamedTuple):
    launch: Callable[[Question], Launch]
    # From what it printed: the answer, or None if there is none. Raises Complaint.
    read: Callable[[str], Completion | None]
    # Those that say where its login is, or that it must keep quiet. Never a provider's key.
    variables: Sequence[str] = ()
    package: str = ""
    tested_version: str = ""
    log_in: str = ""


class Complaint(Exception):
    """The agent's own words for why it has no answer."""

    def __init__(self, message: object, resets_at: float = 0) -> None:
        super().__init__(message)
        self.resets_at = resets_at


def events_in(output: str) -> dict[str, list[Record]]:
    """JSON lines by their type."""
    events: dict[str, list[Record]] = {}
    for record in filter(None, map(parse_record, output.split("\n"))):
        events.setdefault(str(record.get("type")), []).append(record)
    return events


def document_in(output: str) -> Record:
    """The JSON object that ends the output, after any lines of chatter."""
    return parse_record(output) or parse_record("{" + f"\n{output}".rpartition("\n{")[2]) or {}


def tokens_in(usage: object, *keys: str) -> int:
    counts = usage if isinstance(usage, dict) else {}
    return sum(int(number(counts.get(key), 0, 1e9, 0)) for key in keys)


def _launch_claude(question: Question) -> Launch:
    instructions = question.sandbox.write("instructions.md", question.prompt.instructions)
    model = ["--model", question.model] if question.model else []
    arguments = [*_CLAUDE_ARGUMENTS, "--system-prompt-file", str(instructions), *model]
    return Launch(arguments, question.prompt.material, _CLAUDE_VARIABLES)


def _read_claude(output: str) -> Completion | None:
    events = events_in(output)
    if "result" not in events:
        return None
    start = next((one for one in events.get("system", []) if one.get("subtype") == "init"), {})
    result = events["result"][-1]
    limit = events.get("rate_limit_event", [{}])[-1].get("rate_limit_info")
    if tools := strings(start.get("tools")):
        raise Complaint(f"it was offered tools although they were turned off: {', '.join(tools)}")
    finish_reason = _CLAUDE_FINISH_REASONS.get(str(result.get("stop_reason")), "")
    if result.get("is_error") and not finish_reason:
        resets_at = at(limit, "resetsAt") if at(limit, "status") == "rejected" else 0
        words = result.get("result") or " ".join(strings(result.get("errors")))
        raise Complaint(words or result.get("subtype"), number(resets_at, 0, 1e11, 0))
    is_billed = _has_own_account(start, result) or at(limit, "isUsingOverage")
    return Completion(
        str(result.get("result") or ""),
        finish_reason,
        tokens_in(result.get("usage"), *_CLAUDE_INPUT),
        tokens_in(result.get("usage"), "output_tokens"),
        number(result.get("total_cost_usd"), 0, 1e6, 0) if is_billed else None,
    )


def _has_own_account(start: Record, result: Record) -> bool:
    """A key or a cloud provider. On a subscription, the cost that it names is paid by nobody."""
    usage = result.get("modelUsage")
    models = usage.values() if isinstance(usage, dict) else []
    return start.get("apiKeySource") != "none" or any(
        at(model, "provider") not in (None, "firstParty") for model in models
    )


CLAUDE = Agent(
    _launch_claude,
    _read_claude,
    variables=("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    package="@anthropic-ai/claude-code",
    tested_version="2.1.358",
    log_in="run `claude auth login`, or put what `claude setup-token` prints in .env "
    "as CLAUDE_CODE_OAUTH_TOKEN",
)


def _launch_codex(question: Question) -> Launch:
    """Its catalogue of models hands out tools that no option takes away."""
    own = _codex_settings(question.variables)
    instructions = question.sandbox.write("instructions.md", question.prompt.instructions)
    settings = {key: own[key] for key in _CODEX_CARRIED if key in own} | _CODEX_SETTINGS
    settings["model_instructions_file"] = str(instructions)
    variables: dict[str, str] = {}
    name = str(own.get("model_provider"))
    if isinstance(provider := at(own, "model_providers", name), dict):
        variables = _take_secrets(provider, question.variables)
        settings["model_providers"] = {name: provider}
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]
    model = ["--model", question.model] if question.model else []
    return Launch([*_CODEX_ARGUMENTS, *options, *model, "-"], question.prompt.material, variables)


def _codex_settings(variables: Mapping[str, str]) -> Record:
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


def _read_codex(output: str) -> Completion | None:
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


CODEX = Agent(
    _launch_codex,
    _read_codex,
    variables=("CODEX_HOME", "CODEX_CA_CERTIFICATE"),
    package="@openai/codex",
    tested_version="0.177.3",
    log_in="run `codex login`",
)


def _launch_gemini(question: Question) -> Launch:
    """No flag keeps it from hooks or transcripts, so it gets a home with only the login."""
    sandbox = question.sandbox
    home = Path(os.path.expanduser(question.variables.get("GEMINI_CLI_HOME") or "~")).absolute()
    own = _gemini_settings(home / ".gemini/settings.json")
    login = at(own, "security", "auth", "selectedType") or own.get("selectedAuthType")
    carried = {key: own[key] for key in ("model", "privacy") if isinstance(own.get(key), dict)}
    carried["security"] = {"auth": {"selectedType": login} if login else {}}
    sandbox.write(".gemini/settings.json", json.dumps(carried | _GEMINI_SETTINGS))
    # It takes the first .env above its folder. Without this one, that could be /tmp/.env.
    sandbox.write(".gemini/.env", read_text(home / ".gemini/.env"))
    for name in _GEMINI_LOGIN_FILES:
        if (home / ".gemini" / name).exists():
            (sandbox.folder / ".gemini" / name).symlink_to(home / ".gemini" / name)
    variables = {
        "GEMINI_CLI_HOME": str(sandbox.folder),
        "GEMINI_SYSTEM_MD": str(sandbox.write("instructions.md", question.prompt.instructions)),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",  # the empty folder
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "NO_BROWSER": "true",
    }
    if (key := _GEMINI_KEYS.get(str(login), "")) in question.variables:
        variables[key] = question.variables[key]
    policy = str(sandbox.write("no-tools.toml", _GEMINI_NO_TOOLS))
    model = ["--model", question.model] if question.model else []
    arguments = ["--output-format", "json", "--policy", policy, *model, "--prompt", ""]
    return Launch(arguments, question.prompt.material, variables)


def _gemini_settings(path: Path) -> Record:
    try:
        settings = json5.loads(read_text(path).strip() or "{}")
    except ValueError as error:
        raise Complaint(f"{path} is not valid JSON ({error}); correct it") from None
    return settings if isinstance(settings, dict) else {}


def _read_gemini(output: str) -> Completion | None:
    document = document_in(output)
    if error := document.get("error"):
        raise Complaint(at(error, "message") or error)
    if "response" not in document:
        return None
    models = at(document, "stats", "models")
    used = [at(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
    return Completion(
        str(document["response"] or ""),
        "",
        sum(tokens_in(tokens, "prompt") for tokens in used),
        sum(tokens_in(tokens, "candidates", "thoughts") for tokens in used),
        None,
    )


GEMINI = Agent(
    _launch_gemini,
    _read_gemini,
    variables=(
        *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_APPLICATION_CREDENTIALS"),
        *("GOOGLE_GEMINI_BASE_URL", "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE"),
    ),
    package="@google/gemini-cli",
    tested_version="0.72.0",
    log_in="run `gemini` and sign in with a key or a Code Assist licence",
)


def declared_agent(name: str, settings: AgentSettings) -> Agent:
    def read(output: str) -> Completion:
        if not settings.answer:
            return Completion(output, "", 0, 0, None)
        answer = at(document_in(output), *settings.answer.split("."))
        if answer is None:
            raise Complaint(
                f'it printed no JSON with "{settings.answer}"; check models.agents.{name}.answer'
            )
        return Completion(answer if isinstance(answer, str) else json.dumps(answer), "", 0, 0, None)

    return Agent(_launch, read, log_in="log in with the program itself")


def _launch(question: Question) -> Launch:
    return Launch([], f"{question.prompt.instructions}\n\n{question.prompt.material}")


BUILT_IN = {"claude": CLAUDE, "codex": CODEX, "gemini": GEMINI}
