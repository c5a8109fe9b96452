"""A scratch home for the demo, which shares no file and no variable with the user's."""

import json
import os
import signal
import site
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.outside.programs import run_program
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.records import Record
from total_recall.ops.schedule.lines import SCHEDULED, program

_SECONDS = 120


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

    def files(self) -> list[Path]:
        return [path for path in self.workspace.rglob("*") if path.is_file()]

    def add(self, name: str, text: str) -> None:
        """Append to a file below the scratch home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="total-recall-demo-") as folder:
        yield Sandbox(Path(folder).resolve())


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
