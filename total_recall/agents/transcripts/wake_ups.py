"""The prompts by which a scheduler wakes an agent, and the replies that mean "nothing"."""

_OPENINGS = (
    "[OpenClaw heartbeat poll]",
    "[OpenClaw exec completion]",
    "[OpenClaw cron wake]",
    "[OpenClaw session event]",
    "[cron:",
    "[Inter-session message]",
    "[Subagent Context]",
    "Follow the heartbeat monitor",
    "Continue the OpenClaw runtime event",
    "A new session was started via",
    "Read HEARTBEAT.md",
    "Pre-compaction memory flush",
)
_SILENCES = ("NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP")


def is_wake_up(prompt: str) -> bool:
    return prompt.lstrip().startswith(_OPENINGS)


def is_silence(reply: str) -> bool:
    return reply.strip(" \n*`.") in _SILENCES
