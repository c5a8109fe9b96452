"""Gemini CLI. No flag keeps it from hooks or transcripts, so it gets a home with only the login."""

import json
import os
from pathlib import Path

import json5

from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record
from total_recall.llm.programs.agent import (
    Agent,
    Complaint,
    Launch,
    Question,
    document_in,
    tokens_in,
)
from total_recall.llm.prompts import Completion

_LOGIN_FILES = (
    *("oauth_creds.json", "gemini-credentials.json", "google_accounts.json"),
    "installation_id",
)
_NO_TOOLS = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
_SETTINGS = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
# Where a key is what the user chose to log in with, it is handed over.
_KEYS = {"gemini-api-key": "GEMINI_API_KEY", "vertex-ai": "GOOGLE_API_KEY"}


def _launch(question: Question) -> Launch:
    cell = question.cell
    home = Path(os.path.expanduser(question.variables.get("GEMINI_CLI_HOME") or "~")).absolute()
    own = _own_settings(home / ".gemini/settings.json")
    login = at(own, "security", "auth", "selectedType") or own.get("selectedAuthType")
    carried = {key: own[key] for key in ("model", "privacy") if isinstance(own.get(key), dict)}
    carried["security"] = {"auth": {"selectedType": login} if login else {}}
    cell.write(".gemini/settings.json", json.dumps(carried | _SETTINGS))
    # It takes the first .env above its folder. Without this one, that could be /tmp/.env.
    cell.write(".gemini/.env", read_text(home / ".gemini/.env"))
    for name in _LOGIN_FILES:
        if (home / ".gemini" / name).exists():
            (cell.folder / ".gemini" / name).symlink_to(home / ".gemini" / name)
    variables = {
        "GEMINI_CLI_HOME": str(cell.folder),
        "GEMINI_SYSTEM_MD": str(cell.write("instructions.md", question.prompt.instructions)),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",  # the empty folder
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "NO_BROWSER": "true",
    }
    if (key := _KEYS.get(str(login), "")) in question.variables:
        variables[key] = question.variables[key]
    policy = str(cell.write("no-tools.toml", _NO_TOOLS))
    model = ["--model", question.model] if question.model else []
    arguments = ["--output-format", "json", "--policy", policy, *model, "--prompt", ""]
    return Launch(arguments, question.prompt.material, variables)


def _own_settings(path: Path) -> Record:
    try:
        settings = json5.loads(read_text(path).strip() or "{}")
    except ValueError as error:
        raise Complaint(f"{path} is not valid JSON ({error}); correct it") from None
    return settings if isinstance(settings, dict) else {}


def _read(output: str) -> Completion | None:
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


AGENT = Agent(
    _launch,
    _read,
    variables=(
        *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_APPLICATION_CREDENTIALS"),
        *("GOOGLE_GEMINI_BASE_URL", "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE"),
    ),
    package="@google/gemini-cli",
    tested_version="0.72.0",
    log_in="run `gemini` and sign in",
)
