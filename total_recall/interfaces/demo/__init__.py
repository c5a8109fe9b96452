"""`demo`: replays an invented week in a scratch home, and shows what each stage made of it."""

import hashlib
import json
import os
import re
import signal
import site
import subprocess
import tempfile
import textwrap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.outside.programs import run_program
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Report
from total_recall.core.workspace.records import Record
from total_recall.ops.schedule.command import SCHEDULED, program

_SECONDS = 120

Show = Callable[[str], None]

_WEEK = Path(__file__).parent / "week"
# Each session's file, the hour at which the observer finds it, and where its agent keeps it.
_SESSIONS = (
    ("monday-claude-code", "2031-04-07T10", ".claude/projects/shop/monday.jsonl"),
    ("tuesday-codex", "2031-04-08T11", ".codex/sessions/2031/04/08/rollout-tuesday.jsonl"),
    ("wednesday-gemini", "2031-04-09T12", ".gemini/tmp/routes/chats/session-wednesday.jsonl"),
    ("wednesday-openclaw", "2031-04-09T20", ".openclaw/agents/main/sessions/evening.jsonl"),
    ("thursday-claude-code", "2031-04-10T15", ".claude/projects/shop/thursday.jsonl"),
)
_QUESTION = "why did the billing tests fail?"
_FRIDAY = "2031-04-11T09:00:00Z"
# Assembled here, so that no scanner takes this repository for a leak.
_SECRET = "ghp_" + hashlib.sha256(b"made up for the demo").hexdigest()[:36]

_OPENING = """\
Total Recall: a week with Ana

Ana, her bicycle shop and all that she says are invented. The stages are real. They run in a scratch
folder with the built-in engine: no model, no key, and nothing of yours is read or changed."""
_CLOSING = """
The scratch folder is gone now. To do this with your own agents:

  total-recall setup"""
_DASHBOARD = "\n\nTo see Ana's week in the dashboard: total-recall demo --serve"


class Sandbox:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.workspace = home / ".total-recall"
        self.now = ""

    def run(self, *arguments: str) -> str:
        return run_program([*program(), *arguments], self._variables(), seconds=_SECONDS).strip()

    def serve(self) -> None:
        """Until Ctrl-C. Not through `run_program`, because it needs the terminal and no limit."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the folder would stay
        with subprocess.Popen(
            [*program(), "serve", "--port", "0"], env=self._variables()
        ) as server:
            with suppress(KeyboardInterrupt):
                if server.wait():
                    raise Failure("the dashboard has stopped; the lines above say why")
            server.terminate()

    def _variables(self) -> dict[str, str]:
        variables = {"HOME": str(self.home), "TZ": "UTC", "TOTAL_RECALL_NOW": self.now}
        variables |= {SCHEDULED: "1", "PYTHONUTF8": "1"}
        # Python must still find this installation, which may be one of `pip install --user`.
        variables["PYTHONUSERBASE"] = site.getuserbase()
        variables["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        return variables

    def read(self, name: str) -> str:
        return read_text(self.workspace / name)

    def add(self, name: str, text: str) -> None:
        """Append to a file below the scratch home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)


@contextmanager
def webhook() -> Iterator[tuple[str, list[Record]]]:
    """An address on loopback, and the list of what is posted to it."""
    received: list[Record] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/alerts", received
        finally:
            server.shutdown()


def tour(show: Show, *, serve: bool = False) -> Report:
    show(_OPENING)
    scratch = tempfile.TemporaryDirectory(prefix="total-recall-demo-")
    with scratch as folder, webhook() as (address, received):
        box = Sandbox(Path(folder).resolve())
        _set_up(box, address)
        _replay_sessions(box, show)
        data = {"notes": _notes(box, show), "buffer": _events(box, show)}
        box.run("emergency-surface")
        alerts = [str(body["text"]) for body in received]
        _section(show, "4. One of them cannot wait. Ana's webhook received:", "\n".join(alerts))
        shop = "--project", str(box.home / "shop")
        data["context"] = box.run("context", *shop)
        title = "5. Ana opens a new session in the shop's folder. Any of her agents starts with:"
        _section(show, title, data["context"])
        data["recall"] = box.run("recall", *shop, "--limit", "2", "--mode", "keyword", _QUESTION)
        _section(show, f'6. An agent searches the rest: recall "{_QUESTION}"', data["recall"])
        if serve:
            box.run("connect", "claude-code")
            box.run("tick")
            show("\n7. Ana's week is in the dashboard. Change whatever you like.\n")
            box.serve()
    show(_CLOSING if serve else _CLOSING + _DASHBOARD)
    return Report("", data | {"alerts": alerts})


def _set_up(box: Sandbox, address: str) -> None:
    box.run("init")
    settings = {
        "profile": {"primary_user_name": "Ana", "assistant_name": "the assistant"},
        "connectors": {"filewatch": {"enabled": False}},
        "notifications": {"webhook": {"enabled": True, "url": address}},
    }
    (box.workspace / "config" / "aie.yaml").write_text(json.dumps(settings))
    for project in ("shop", "routes"):
        box.add(f"{project}/.git/config", f'[remote "origin"]\nurl = git@example.com:ana/{project}')
    box.add(".gemini/tmp/routes/.project_root", str(box.home / "routes"))


def _replay_sessions(box: Sandbox, show: Show) -> None:
    show("\n1. All week, Ana talks to four agents about two projects. The observer reads along.\n")
    for name, hour, place in _SESSIONS:
        text = read_text(_WEEK / f"{name}.jsonl").replace("@SECRET@", _SECRET)
        box.add(place, text.replace("@HOME@", json.dumps(str(box.home))[1:-1]))
        box.now = f"{hour}:00:00Z"
        day, _, host = name.partition("-")
        show(f"   {day.title():11}{host:13}{box.run('observer')}")


def _notes(box: Sandbox, show: Show) -> str:
    box.now = _FRIDAY
    before = box.read("memory/observations.md")
    _section(show, "2. It kept what matters and left out the chatter (observations.md):", before)
    files = filter(Path.is_file, box.workspace.rglob("*"))
    if any(_SECRET.encode() in path.read_bytes() for path in files):
        raise Failure("the made-up token reached the workspace; this is a fault in total-recall")
    show("\n   The token that she pasted on Tuesday is in no file of the workspace.")
    box.run("reflector", "--force")  # one week is far below its threshold
    after = box.read("memory/observations.md")
    gone = [line for line in _plain(before).splitlines() if line not in _plain(after).splitlines()]
    show("   On Thursday the port changed, so the reflector moves this to the archive:\n")
    show(textwrap.indent("\n".join(gone), "     "))
    return after


def _events(box: Sandbox, show: Show) -> str:
    box.add(".total-recall/memory/events/bus.jsonl", read_text(_WEEK / "events.jsonl"))
    box.run("rumination")
    box.run("preconscious-select")
    buffer = box.read("memory/preconscious-buffer.md")
    title = "3. On Friday come an advert, a meeting and a warning. Worth a thought (the buffer):"
    _section(show, title, buffer)
    return buffer


def _section(show: Show, title: str, body: str) -> None:
    show(f"\n{title}\n\n{textwrap.indent(_plain(body), '     ')}")


def _plain(markdown: str) -> str:
    """As a Markdown viewer shows it: without the comments that hold ids and sources."""
    return re.sub(r"\n{2,}", "\n", re.sub(r" *<!--.*?-->", "", markdown)).strip()
