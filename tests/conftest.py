"""Every test gets a scratch home, a cleaned environment, a set clock and a new workspace."""

import gc
import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from fake_web import Net
from loopback import ModelServer, Server

from total_recall.core.text import redact
from total_recall.interfaces.cli.main import root
from total_recall.llm.servers import describe_server

NOW = "2031-04-08T09:15:00Z"  # a Tuesday
KEPT_VARIABLES = ("PYTEST_", "TOTAL_RECALL_SAMPLES", "TOTAL_RECALL_DATA", "TOTAL_RECALL_TEST_")

# A suite that is started with & ignores Ctrl-C, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure():
    gc.set_threshold(100_000)  # as in the launcher, which commands in this process do not pass
    # Syncing thousands of workspaces to a disk, and deleting them, takes minutes.
    wants_disk = "TMPDIR" in os.environ or "TOTAL_RECALL_TEST_TORTURE" in os.environ
    if not wants_disk and _is_roomy_and_runs_programs("/dev/shm"):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")


def _is_roomy_and_runs_programs(folder):
    """In a container it is often neither."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    found = os.statvfs(folder)
    return not found.f_flag & os.ST_NOEXEC and found.f_bavail * found.f_frsize > 2 * 2**30


def pytest_collection_finish():
    gc.freeze()  # what is loaded by now stays, so no later collection need go through it


def pytest_sessionfinish():
    gc.collect()
    gc.freeze()  # or pytest goes through litellm's objects five times more, and Python again


class Home:
    """A workspace, as a user sees it."""

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / ".total-recall"
        self.memory = self.root / "memory"
        self.observations = self.memory / "observations.md"

    def set_clock(self, time):
        os.environ["TOTAL_RECALL_NOW"] = time

    def configure(self, **sections):
        """Add settings. A section that is written twice counts as one."""
        with (self.root / "config" / "aie.yaml").open("a") as file:
            yaml.safe_dump(sections, file)

    def set_variables(self, **variables):
        with (self.root / ".env").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in variables.items())

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def read(self, name):
        path = self.root / name
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def records(self, pattern):
        paths = sorted(self.root.glob(pattern))
        return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]

    def snapshot(self):
        """Every file of the workspace with its bytes."""
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}

    def say(self, *messages, file="chat.jsonl", **fields):
        """Append messages (texts of the user, or whole records) to a chat JSONL file."""
        path = self.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as chat:
            for message in messages:
                record = {"content": message} if isinstance(message, str) else message
                defaults = {"role": "user", "timestamp": os.environ["TOTAL_RECALL_NOW"]}
                chat.write(json.dumps(defaults | fields | record) + "\n")
        return path


class Cli:
    def __call__(self, *args, input=None):
        """Run a command in this process. The result has exit_code, stdout, stderr and output."""
        return CliRunner().invoke(root, [str(arg) for arg in args], input, catch_exceptions=False)

    def ok(self, *args, input=None):
        result = self(*args, input=input)
        assert result.exit_code == 0, result.output
        return result.stdout

    def data(self, *args, input=None):
        return json.loads(self.ok(*args, "--json", input=input))["data"]

    def start(self, *args, **options):
        """Start a command as a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, "-m", "total_recall", *map(str, args)], **pipes | options
        )


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    saved = dict(os.environ)
    folder = tmp_path / "home"
    folder.mkdir()
    os.environ.clear()
    os.environ.update(
        {name: value for name, value in saved.items() if name.startswith(KEPT_VARIABLES)}
    )
    os.environ.update(
        HOME=str(folder), PATH="/usr/bin:/bin", TZ="UTC", LANG="C.UTF-8", TOTAL_RECALL_NOW=NOW
    )
    os.environ["HF_HUB_OFFLINE"] = "1"  # no test may download a model
    monkeypatch.chdir(folder)
    monkeypatch.setattr(redact, "_revealed", set())
    redact._remembered.cache_clear()
    describe_server.cache_clear()  # ports are used again
    yield folder
    os.environ.clear()
    os.environ.update(saved)


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def home(scratch_environment, cli, tmp_path_factory):
    """Copying what `init` made is far quicker than running it again."""
    new = tmp_path_factory.getbasetemp() / "new-workspace"
    if not new.exists():
        cli.ok("init", "--workspace", new)
    place = scratch_environment / ".total-recall"
    shutil.copytree(new, place, copy_function=shutil.copy, dirs_exist_ok=True)
    return Home(scratch_environment)


@pytest.fixture
def serve():
    """Makes servers on loopback, and closes them after the test."""
    servers = []

    def start(kind=Server):
        servers.append(kind())
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def model(home, serve):
    """A scripted model that serves every role, reached through litellm."""
    server = serve(ModelServer)
    home.set_variables(LLM_BASE_URL=f"{server.url}/v1", LLM_MODEL="scripted")
    return server


@pytest.fixture
def web(home, cli):
    """`total-recall serve`, running. See web_server.py."""
    from web_server import serving  # slow to load

    with serving(home, cli) as running:
        yield running


@pytest.fixture
def net(cli, home, serve):
    """Research is on, and its sources are scripted."""
    return Net(cli, home, serve)


@pytest.fixture
def samples():
    """The folder of real transcripts and calendars, which are not ours to ship."""
    folder = os.environ.get("TOTAL_RECALL_SAMPLES")
    if not folder:
        pytest.skip("set TOTAL_RECALL_SAMPLES to the folder of third-party samples")
    return Path(folder)


@pytest.fixture
def trial_of(cli, home, serve, monkeypatch, tmp_path):
    """Sets up a row of scenarios.py, to be run with faults. See trials.py."""
    from scenarios import SCENARIOS, World  # slow to load
    from trials import Trial

    world = World(cli, home, serve, monkeypatch)
    return lambda name: Trial(SCENARIOS[name], world, tmp_path / "saved")


@pytest.fixture
def count(record_property):
    """Adds to a total that `make torture` prints."""
    return lambda what, number=1: record_property(what, number)


def pytest_terminal_summary(terminalreporter):
    if os.environ.get("TOTAL_RECALL_TEST_TORTURE"):
        totals = Counter()
        for report in (
            *terminalreporter.getreports("passed"),
            *terminalreporter.getreports("failed"),
        ):
            for what, number in report.user_properties:
                totals[what] += number
        for what, number in sorted(totals.items()):
            terminalreporter.line(f"{number:8,}  {what}")
