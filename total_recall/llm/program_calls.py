"""An agent program as a model, on the user's own login: how each is started, and how it answers.

A call runs in an empty folder, with few variables, and leaves nothing behind.
"""

import json
import os
import re
import time
import tomllib
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import json5

from total_recall.core.errors import Failure
from total_recall.core.outside.programs import (
    ProgramFailed,
    ProgramTimedOut,
    Sandbox,
    find_program,
    run_program,
)
from total_recall.core.settings.sections import AgentSettings
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.redact import hide_everywhere, redact
from total_recall.core.text.values import at, number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record
from total_recall.llm.prompts import Completion, Prompt
from total_recall.llm.routes import TOOLS_ARE_OFF
from total_recall.llm.tasks import ModelDown, ModelTimedOut, RateLimited, UnusableReply

# What any program needs to find the user's keyring, its runtime and the network.
_HARMLESS = (
    r"HOME|USER|LOGNAME|SHELL|PATH|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS"
    r"|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|DO_NOT_TRACK"
    r"|VOLTA_HOME|(ASDF|MISE)_DATA_DIR"
)
_SECRET_NAME = r"(?i)key|token|secret|password|bearer"
# Agents answer @file and $skill by pasting the file in. Look-alikes stand in during the call.
_MENTION = r"(?<![A-Za-z0-9])@|\$(?=[A-Za-z])"
_LOOK_ALIKES = {"@": "\uff20", "$": "\uff04"}

_REJECTED_OPTION = r"(?i)(unknown|unexpected|unrecognized) (option|argument|feature|configuration)"
_TOO_LONG = r"(?i)(prompt|input) is too long|context.(window|length)|exceeds the maximum number of"
_LIMIT = r"(?i)hit your .*limit|(usage|rate).limit|limit reached|quota|too many requests|\b429\b"
_LOGGED_OUT = r"(?i)\blog(ged)? ?in\b|sign in|authenticat|authoriz|auth method|api.key|\b401\b"
_VERSION_SECONDS = 30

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
    instructions: str  # the path of their file. The material goes to stdin
    model: list[str]  # the option that names it, unless the agent chooses
    sandbox: Sandbox
    variables: Mapping[str, str]  # all of the workspace's. Few of them go to the program


# A program's arguments, and the variables that it gets beside the usual ones.
Launch = tuple[list[str], dict[str, str]]


class Agent(NamedTuple):
    # None for one that the settings declare, which takes all of the prompt on stdin.
    launch: Callable[[Question], Launch] | None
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


def _events_in(output: str) -> dict[str, list[Record]]:
    """JSON lines by their type."""
    events: dict[str, list[Record]] = {}
    for record in filter(None, map(parse_record, output.split("\n"))):
        events.setdefault(str(record.get("type")), []).append(record)
    return events


def _document_in(output: str) -> Record:
    """The JSON object that ends the output, after any lines of chatter."""
    return parse_record(output) or parse_record("{" + f"\n{output}".rpartition("\n{")[2]) or {}


def _tokens_in(usage: object, *keys: str) -> int:
    return sum(int(number(at(usage, key), 0, 1e9, 0)) for key in keys)


def _launch_claude(question: Question) -> Launch:
    instructions = ("--system-prompt-file", question.instructions)
    return [*_CLAUDE_ARGUMENTS, *instructions, *question.model], _CLAUDE_VARIABLES


def _read_claude(output: str) -> Completion | None:
    events = _events_in(output)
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
        _tokens_in(result.get("usage"), *_CLAUDE_INPUT),
        _tokens_in(result.get("usage"), "output_tokens"),
        number(result.get("total_cost_usd"), 0, 1e6, 0) if is_billed else None,
    )


def _has_own_account(start: Record, result: Record) -> bool:
    """A key or a cloud provider. On a subscription, the cost that it names is paid by nobody."""
    usage = result.get("modelUsage")
    models = usage.values() if isinstance(usage, dict) else []
    return start.get("apiKeySource") != "none" or any(
        at(model, "provider") not in (None, "firstParty") for model in models
    )


_CLAUDE = Agent(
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
    settings = {key: own[key] for key in _CODEX_CARRIED if key in own} | _CODEX_SETTINGS
    settings["model_instructions_file"] = question.instructions
    variables: dict[str, str] = {}
    name = str(own.get("model_provider"))
    if isinstance(provider := at(own, "model_providers", name), dict):
        variables = _take_secrets(provider, question.variables)
        settings["model_providers"] = {name: provider}
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]
    return [*_CODEX_ARGUMENTS, *options, *question.model, "-"], variables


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
    events = _events_in(output)
    if "turn.completed" not in events:
        # An error is fatal only if nothing follows. It also tells of each reconnection.
        for failure in (events.get("turn.failed") or events.get("error", []))[-1:]:
            raise Complaint(at(failure, "error", "message") or failure.get("message"))
        return None
    items = [event.get("item") for event in events.get("item.completed", [])]
    texts = [at(item, "text") for item in items if at(item, "type") == "agent_message"]
    usage = events["turn.completed"][-1].get("usage")
    used = _tokens_in(usage, "input_tokens"), _tokens_in(usage, "output_tokens")
    return Completion(str(texts[-1]) if texts else "", "", *used)


_CODEX = Agent(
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
        "GEMINI_SYSTEM_MD": question.instructions,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",  # the empty folder
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "NO_BROWSER": "true",
    }
    if (key := _GEMINI_KEYS.get(str(login), "")) in question.variables:
        variables[key] = question.variables[key]
    policy = str(sandbox.write("no-tools.toml", _GEMINI_NO_TOOLS))
    arguments = ["--output-format", "json", "--policy", policy, *question.model, "--prompt", ""]
    return arguments, variables


def _gemini_settings(path: Path) -> Record:
    try:
        settings = json5.loads(read_text(path).strip() or "{}")
    except ValueError as error:
        raise Complaint(f"{path} is not valid JSON ({error}); correct it") from None
    return settings if isinstance(settings, dict) else {}


def _read_gemini(output: str) -> Completion | None:
    document = _document_in(output)
    if error := document.get("error"):
        raise Complaint(at(error, "message") or error)
    if "response" not in document:
        return None
    models = at(document, "stats", "models")
    used = [at(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
    given = sum(_tokens_in(tokens, "prompt") for tokens in used)
    written = sum(_tokens_in(tokens, "candidates", "thoughts") for tokens in used)
    return Completion(str(document["response"] or ""), "", given, written)


_GEMINI = Agent(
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


def _declared_agent(name: str, settings: AgentSettings) -> Agent:
    def read(output: str) -> Completion:
        if not settings.answer:
            return Completion(output)
        answer = at(_document_in(output), *settings.answer.split("."))
        if answer is None:
            raise Complaint(
                f'it printed no JSON with "{settings.answer}"; check models.agents.{name}.answer'
            )
        return Completion(answer if isinstance(answer, str) else json.dumps(answer))

    return Agent(None, read, log_in="log in with the program itself")


_BUILT_IN = {"claude": _CLAUDE, "codex": _CODEX, "gemini": _GEMINI}


class AgentProgram:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        self.name = name
        own = workspace.settings.models.agents.get(name)
        self._command = list(own.command) if own and own.command else [name]
        self._granted = own.env if own else []
        is_declared = name not in TOOLS_ARE_OFF
        self.agent = _declared_agent(name, own) if own and is_declared else _BUILT_IN[name]
        self.tested_install = f"npm install -g {self.agent.package}@{self.agent.tested_version}"
        # Those that cron will miss unless they are in .env.
        self.wanted_variables = [*self._granted, *filterfalse(_is_server, self.agent.variables)]

    def path(self) -> str:
        program = self._command[0]
        program = str(self._workspace.root / program) if os.sep in program else program
        if found := find_program(program, self._workspace.variables):
            return os.path.abspath(found)
        install = self.agent.package and f" (npm install -g {self.agent.package})"
        raise ModelDown(
            f"the program {self._command[0]} was not found; "
            f"install it{install}, or give its path as models.agents.{self.name}.command"
        )

    def version(self) -> str:
        command = [self.path(), *self._command[1:], "--version"]
        with Sandbox(_VERSION_SECONDS) as sandbox:
            output = run_program(
                command, self._variables(), seconds=_VERSION_SECONDS, sandbox=sandbox
            )
        return "".join(re.findall(r"\d+(?:\.\d+)+", output)[:1])

    def complete(self, prompt: Prompt, model: str) -> Completion:
        material = re.sub(_MENTION, lambda sign: _LOOK_ALIKES[sign[0]], prompt.material)
        try:
            answer = self._ask(prompt._replace(material=material), model)
        except Complaint as complaint:
            raise self._explained(complaint) from None
        except OSError as error:
            raise ModelDown(f"cannot prepare the call to {self.name}: {error}") from None
        text = answer.text
        for sign, alike in _LOOK_ALIKES.items():
            text = re.sub(rf"(?i){alike}|\\u{ord(alike):x}", sign, text)
        return answer._replace(text=text)

    def _run(self, prompt: Prompt, model: str) -> str:
        seconds = self._workspace.settings.models.timeout_seconds
        command = [self.path(), *(word.replace("{model}", model) for word in self._command[1:])]
        with Sandbox(seconds) as sandbox:
            variables, stdin = self._variables(), f"{prompt.instructions}\n\n{prompt.material}"
            if launch := self.agent.launch:
                instructions = str(sandbox.write("instructions.md", prompt.instructions))
                option = ["--model", model] if model else []
                question = Question(instructions, option, sandbox, self._workspace.variables)
                arguments, own = launch(question)
                command, variables, stdin = command + arguments, variables | own, prompt.material
            for name, value in variables.items():
                if re.search(_SECRET_NAME, name):
                    hide_everywhere(value)  # the program may quote it in an error
            return run_program(command, variables, seconds=seconds, sandbox=sandbox, stdin=stdin)

    def _ask(self, prompt: Prompt, model: str) -> Completion:
        try:
            answer = self.agent.read(self._run(prompt, model))
        except ProgramTimedOut as error:
            raise ModelTimedOut(f"{error}; models.timeout_seconds sets that time") from None
        except ProgramFailed as error:
            # The built-in ones say why in their JSON, on either stream.
            streams = (error.output, error.complaint) if self.agent.package else ()
            answer = next(filter(None, map(self.agent.read, streams)), None)
            if answer is None:
                raise Complaint(_telling_line(error.complaint or error.output) or error) from None
        if answer is None:
            raise Complaint(f"it printed no answer that can be read; try `{self.tested_install}`")
        return answer

    def _variables(self) -> dict[str, str]:
        """Only what is listed, so that no secret leaks and no stray key replaces the login."""
        workspace = self._workspace
        # A server that .env names is for litellm, and must not be sent the login.
        own = {*self.agent.variables} - {*filter(_is_server, workspace.dotenv)}
        variables = {
            name: value
            for name, value in workspace.variables.items()
            if name in own or name in self._granted or re.fullmatch(_HARMLESS, name)
        }
        # The node beside a script is the one that installed it. Cron's own may be too old.
        folders = [os.path.dirname(self.path()), variables.get("PATH") or os.defpath]
        return variables | {"PATH": os.pathsep.join(folders), "TOTAL_RECALL_NO_HOOKS": "1"}

    def _explained(self, complaint: Complaint) -> Failure:
        words = shorten(one_line(redact(str(complaint))), 300)
        agent = self.agent
        if agent.package and re.search(_REJECTED_OPTION, words):
            return ModelDown(
                f"this version of {self.name} rejects an option that confines it ({words}); "
                f"install one that is known to work: {self.tested_install}"
            )
        if complaint.resets_at or re.search(_LIMIT, words):
            wait = complaint.resets_at - time.time()
            return RateLimited(f"a usage limit was reached ({words})", wait if wait > 0 else None)
        if re.search(_TOO_LONG, words):
            return UnusableReply(f"the input does not fit; set models.context_tokens ({words})")
        if re.search(_LOGGED_OUT, words):
            return ModelDown(
                f"{self.name} is not logged in ({words}); {agent.log_in}. "
                f"It gets a key only if models.agents.{self.name}.env names it"
            )
        return ModelDown(words)


def _is_server(variable: str) -> bool:
    return variable.endswith("_BASE_URL")


def _telling_line(complaint: str) -> str:
    """The cause may lie between warnings and a page of help. Else it tends to come last."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", complaint).strip().splitlines()
    for cause in (_REJECTED_OPTION, _LIMIT, _TOO_LONG, _LOGGED_OUT):
        if found := next((line for line in lines if re.search(cause, line)), ""):
            return found
    return " ".join(lines)[-300:]
