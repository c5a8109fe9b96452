"""Plays an agent: sends events to real hook processes, and waits for their helper."""

import json
import subprocess
import sys
import time
from pathlib import Path

from total_recall.context.hooks.prepared import TaskQueue
from total_recall.core.workspace.disk import locked

PAYLOADS = Path(__file__).parents[1] / "fixtures" / "hooks"
HOOK = (sys.executable, "-m", "total_recall", "hook")


def run_hook(*args, input=b""):
    data = input if isinstance(input, bytes) else json.dumps(input).encode()
    done = subprocess.run([*HOOK, *map(str, args)], input=data, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done


def settle(home):
    """Wait until the helper has run every task."""
    tasks = TaskQueue(str(home.root))
    tasks.wait(time.monotonic() + 60)
    assert not tasks.are_open()


def wait_for_helper_to_leave(home):
    with locked(home.memory / "state/hooks/errands/.lock"):
        pass


class Agent:
    def __init__(self, home, host="claude-code", session="one", folder="shop"):
        self.home, self.host, self.session = home, host, session
        self.folder = home.folder / folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.transcript = home.folder / f".claude/projects/shop/{session}.jsonl"

    def event(self, name, **fields):
        return {
            "hook_event_name": name,
            "session_id": self.session,
            "cwd": str(self.folder),
            "transcript_path": str(self.transcript),
        } | fields

    def send(self, name, **fields):
        """What the agent is told."""
        printed = run_hook(self.host, input=self.event(name, **fields)).stdout
        settle(self.home)
        answer = json.loads(printed or "{}")
        output = answer.get("hookSpecificOutput", {"hookEventName": name})
        assert output["hookEventName"] == name
        return output.get("additionalContext") or answer.get("additional_context", "")

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def ask(self, prompt="Carry on."):
        return self.send(
            "BeforeAgent" if self.host == "gemini" else "UserPromptSubmit", prompt=prompt
        )

    def begin(self):
        """All that comes up to the first prompt, which on a busy machine brings the context."""
        return self.start() + self.ask()

    def write(self, text, time="2031-04-08T09:14:00Z"):
        """Add a prompt to a Claude Code transcript."""
        record = {"type": "user", "sessionId": self.session, "cwd": str(self.folder)}
        record |= {"timestamp": time, "message": {"role": "user", "content": text}}
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")
