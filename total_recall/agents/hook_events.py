"""Which events each host sends us, and how it wants to be answered."""

# The events to register, each with its matcher. An empty matcher is left out.
EVENTS: dict[str, dict[str, str]] = {
    "claude-code": {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash",
        "PostToolUse": "Bash|Edit|MultiEdit|Write|NotebookEdit",
        "PostToolUseFailure": "Bash",
        "Stop": "",
        "PreCompact": "",
        "SessionEnd": "",
    },
    "codex": {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash",
        "PostToolUse": "Bash",
        "Stop": "",
        "PreCompact": "",
        "SessionEnd": "",
    },
    "gemini": {
        "SessionStart": "",
        "BeforeAgent": "",
        "AfterTool": "run_shell_command|replace|write_file",
        "AfterAgent": "",
        "PreCompress": "",
        "SessionEnd": "",
    },
    "cursor": {
        "sessionStart": "",
        "postToolUse": "",
        "postToolUseFailure": "",
        "stop": "",
        "preCompact": "",
        "sessionEnd": "",
    },
    # Sent by a handler of ours, since its own hooks are JavaScript.
    "openclaw": {"SessionStart": "", "Stop": ""},
}


def reply(host: str, event: str, text: str) -> dict[str, object] | None:
    """None stands for no output."""
    if host == "cursor":
        return {"additional_context": text} if text else {}
    output = {"hookEventName": event, "additionalContext": text}
    return {"hookSpecificOutput": output} if text else None
