"""Small programs that stand in for claude, codex and gemini, and record how they were called."""

import fcntl
import json
import os
import sys
import time

PROGRAM = """#!{python} -IS
import fcntl, json, os, sys, time
if "--version" in sys.argv:
    sys.exit(print("{version} (Example)"))
alive = open("{folder}/alive", "a")
fcntl.flock(alive, fcntl.LOCK_SH)
if os.fork() == 0:
    time.sleep(300)  # a helper that the agent leaves behind
    os._exit(0)
call = dict(args=sys.argv[1:], env=dict(os.environ), cwd=os.getcwd(), files=os.listdir())
call["stdin"] = sys.stdin.read() if {reads} else ""
print(json.dumps(call), file=open("{folder}/{name}.calls", "a"), flush=True)
{code}
"""
HANG = "time.sleep(300)"


def printing(*records, complaint="", status=0):
    text = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in records)
    return f"print({text!r}); print({complaint!r}, file=sys.stderr); sys.exit({status})"


def claude_says(answer, *events, tools=(), key="none", **result):
    usage = {"input_tokens": 700, "cache_read_input_tokens": 100, "output_tokens": 30}
    text = answer if isinstance(answer, str) else json.dumps(answer)
    return printing(
        {"type": "system", "subtype": "ui_invalidate"},
        {"type": "system", "subtype": "init", "tools": list(tools), "apiKeySource": key},
        *events,
        {"type": "result", "result": text, "usage": usage, "total_cost_usd": 0.4} | result,
        status=int(result.get("is_error", 0)),
    )


def codex_says(answer):
    return printing(
        {"type": "error", "message": "Reconnecting... 2/5"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": json.dumps(answer)}},
        {"type": "item.completed", "item": {"type": "error", "message": "A mere warning"}},
        {"type": "turn.completed", "usage": {"input_tokens": 800, "output_tokens": 30}},
    )


def gemini_says(answer):
    models = {"demo": {"tokens": {"prompt": 800, "candidates": 20, "thoughts": 10}}}
    document = {"response": json.dumps(answer), "stats": {"models": models}}
    return printing("Loaded cached credentials.", json.dumps(document, indent=2))


SAYS = {"claude": claude_says, "codex": codex_says, "gemini": gemini_says}


class Agents:
    """All three stand first on PATH from the start, so that no test can reach a real one."""

    def __init__(self, home):
        self._home = home
        self.folder = home.folder / "programs"
        self.scratch = home.folder / "tmp"
        self.scratch.mkdir()
        os.environ.update(PATH=f"{self.folder}:{os.environ['PATH']}", TMPDIR=str(self.scratch))
        for name in SAYS:
            self.install(name, printing(complaint="not scripted", status=1))

    def install(self, name, code, *, version="99.0.0", reads=True, folder=None):
        fields = {"name": name, "code": code, "version": version, "reads": reads}
        text = PROGRAM.format(python=sys.executable, folder=self.folder, **fields)
        path = self._home.write((folder or self.folder) / name, text)
        path.chmod(0o755)
        return path

    def use(self, name, answer):
        self.install(name, SAYS[name](answer))
        self._home.configure(models={"default": f"agent/{name}"})

    def calls(self, name):
        path = self.folder / f"{name}.calls"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def wait_until_all_have_ended(self):
        """Each program and its helper hold the lock for as long as they live."""
        with (self.folder / "alive").open("a") as alive:
            until(lambda: _takes_lock(alive))
        for folder in {call["cwd"] for name in SAYS for call in self.calls(name)}:
            until(lambda folder=folder: not os.path.exists(os.path.dirname(folder)))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def _takes_lock(file):
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
