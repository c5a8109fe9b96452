"""Connectors, hosts and channels from a distribution that is really on sys.path."""

import json
import os
import sys

import pytest
from ambient_home import at, note, think
from sensor_helpers import everything_written, failed_sweep, sweep, values

MODULES = {
    "counter": """
from datetime import UTC, datetime
def poll(options, state):
    state["polls"] = state.get("polls", 0) + 1
    yield {"id": "same", "title": "Always there", "expires_at": datetime(2032, 1, 1, tzinfo=UTC)}
    yield {"title": f"Poll {state['polls']} of {options['site']} with {options.get('token')}"}
""",
    "diary": """
from pathlib import Path
def roots(options):
    return [options["folder"], "/no/such/folder"]
def find(root):
    return [path for path in Path(root).iterdir() if path.suffix == ".log"]
def read(path):
    for line in Path(path).read_text().splitlines():
        role, text = line.split(": ")
        yield {"role": role, "content": text, "session": Path(path).stem}
""",
    "pager": """
from total_recall.extend import Failure
def send(options, text, id):
    if "file" not in options:
        raise Failure("no pager is paired")
    print(text, file=open(options["file"], "a"), flush=True)
""",
    "unloadable": "import no_such_library",
    "quitter": "import sys\ndef poll(*_): sys.exit(3)\nroots = find = read = send = poll",
    "hollow": "",
    "hoarder": "def poll(options, state):\n    state['seen'] = {1}",
}
BROKEN = {
    "unloadable": "No module named 'no_such_library'",
    "quitter": "SystemExit: 3",
    "hollow": "example_hollow has no function",
    "countr": "did you mean counter?",
}


@pytest.fixture(autouse=True)
def distribution(tmp_path, monkeypatch):
    site = tmp_path / "site"
    info = site / "example_pack-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: example-pack\nVersion: 1.0\n")
    entries = "".join(f"{name} = example_{name}\n" for name in MODULES)
    groups = (f"[total_recall.{kind}]\n{entries}" for kind in ("connectors", "hosts", "channels"))
    (info / "entry_points.txt").write_text("".join(groups))
    for name, code in MODULES.items():
        (site / f"example_{name}.py").write_text(code)
    monkeypatch.syspath_prepend(site)
    yield site
    for name in MODULES:
        sys.modules.pop(f"example_{name}", None)


def archived(home):
    return [(each["host"], each["text"]) for each in home.records("memory/sessions/*.jsonl")]


def test_connector_gets_options_and_state_and_repeats_nothing(cli, home):
    home.set_variables(TOKEN="example-token-value")
    counter = {"options": {"site": "shop"}, "secrets": {"token": "${TOKEN}"}}
    home.configure(connectors={"packages": {"counter": counter}})
    first, second = (sweep(cli, "--only", "counter") for _ in range(2))
    assert first[0]["expires_at"] == "2032-01-01T00:00:00Z"
    assert values(second, "title") == ["Poll 2 of shop with [redacted]"]
    assert "example-token-value" not in everything_written(home)


def test_broken_connectors_stop_no_other(cli, home):
    packages = dict.fromkeys([*BROKEN, "hoarder"], True) | {"counter": {"options": {"site": "a"}}}
    home.configure(connectors={"packages": packages})
    error, events = failed_sweep(cli)
    assert all(reason in error for reason in [*BROKEN.values(), "not JSON serializable"])
    assert "Always there" in values(events, "title")


def test_host_is_read_again_without_repeats_and_a_bad_file_stops_no_other(cli, home):
    log = home.write("diary/monday.log", "user: Yes.\nuser: Yes.\n")
    home.configure(hosts={"packages": {"diary": {"options": {"folder": "diary"}}}})
    cli.ok("observer", log)
    home.write("diary/monday.log", f"{log.read_text()}assistant: Noted.\n")
    home.write("diary/bad.log", "no colon\n")
    result = cli("observer")
    assert result.exit_code == 1
    assert "bad.log: its package failed (ValueError" in result.stderr
    assert archived(home) == [("diary", "Yes."), ("diary", "Yes."), ("diary", "Noted.")]


def test_broken_hosts_stop_no_other(cli, home):
    chat = home.say("Invoices go out on Fridays.", file="chats/one.jsonl")
    packages = dict.fromkeys([*BROKEN, "codex"], True)
    home.configure(hosts={"packages": packages, "chat_folders": [str(chat.parent)]})
    result = cli("observer")
    assert result.exit_code == 1
    assert all(reason in result.stderr for reason in [*BROKEN.values(), "a built-in host"])
    assert archived(home) == [("chat", "Invoices go out on Fridays.")]
    assert "hosts.packages.hollow" in cli("doctor").stdout


def test_channel_delivers_once_beside_broken_ones(cli, home):
    pager = {"options": {"file": str(home.root / "paged")}}
    home.configure(notifications={"packages": dict.fromkeys(BROKEN, True) | {"pager": pager}})
    think(home, note("The kiln is overheating", 0.9, expires=at(3)))
    result = cli("emergency-surface")
    assert result.exit_code == 1
    assert all(reason in result.stderr for reason in BROKEN.values())
    cli("emergency-surface")
    assert home.read("paged").count("The kiln is overheating") == 1
    findings = json.loads(cli("doctor", "--json").stdout)["data"]["findings"]
    assert "pager is set up" in [finding["text"] for finding in findings]


def test_a_channels_own_failure_is_shown_as_it_is(cli, home):
    home.configure(notifications={"packages": {"pager": True}})
    assert "packages.pager: no pager is paired" in cli("doctor", "--test-alert").stdout


@pytest.mark.parametrize("stage", ["observer", "sensor-sweep", "emergency-surface"])
def test_nothing_is_looked_for_until_the_settings_name_it(cli, home, distribution, stage):
    off = {"packages": {"counter": False}}
    home.configure(hosts=off, connectors=off, notifications=off)
    cli.ok(stage)
    variables = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONPATH": str(distribution)}
    imports = cli.start(stage, env=variables).communicate()[1]
    assert "total_recall.core.settings.schema" in imports
    assert "importlib.metadata" not in imports
