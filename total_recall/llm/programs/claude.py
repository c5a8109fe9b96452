"""Claude Code."""

from total_recall.core.text.values import at, number, strings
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
    "-p",
    # Only this format tells which tools it had, who pays, and when a limit ends.
    *("--output-format", "stream-json", "--verbose"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    "--safe-mode",  # no hooks, plugins or CLAUDE.md. Unlike --bare, it keeps the login
    "--no-session-persistence",
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or it reads any @file, even with no tools
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # an update would be ended halfway
    "CLAUDE_CODE_MAX_RETRIES": "1",
}
_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_FINISH_REASONS = {"max_tokens": "length", "refusal": "content_filter"}


def _launch(question: Question) -> Launch:
    instructions = question.cell.write("instructions.md", question.prompt.instructions)
    model = ["--model", question.model] if question.model else []
    arguments = [*_ARGUMENTS, "--system-prompt-file", str(instructions), *model]
    return Launch(arguments, question.prompt.material, _VARIABLES)


def _read(output: str) -> Completion | None:
    events = events_in(output)
    if "result" not in events:
        return None
    start = next((one for one in events.get("system", []) if one.get("subtype") == "init"), {})
    result = events["result"][-1]
    limit = events.get("rate_limit_event", [{}])[-1].get("rate_limit_info")
    if tools := strings(start.get("tools")):
        raise Complaint(f"it was offered tools although they were turned off: {', '.join(tools)}")
    finish_reason = _FINISH_REASONS.get(str(result.get("stop_reason")), "")
    if result.get("is_error") and not finish_reason:
        resets_at = at(limit, "resetsAt") if at(limit, "status") == "rejected" else 0
        words = result.get("result") or " ".join(strings(result.get("errors")))
        raise Complaint(words or result.get("subtype"), number(resets_at, 0, 1e11, 0))
    is_billed = _has_own_account(start, result) or at(limit, "isUsingOverage")
    return Completion(
        str(result.get("result") or ""),
        finish_reason,
        tokens_in(result.get("usage"), *_INPUT),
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


AGENT = Agent(
    _launch,
    _read,
    variables=("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    package="@anthropic-ai/claude-code",
    tested_version="2.1.358",
    log_in="run `claude auth login`, or put what `claude setup-token` prints in .env "
    "as CLAUDE_CODE_OAUTH_TOKEN",
)
