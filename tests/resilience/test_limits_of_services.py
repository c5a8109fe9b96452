"""Servers and programs that never stop, or say too much, meet a limit within a memory cap."""

import json

from machines import Machine, git
from sensor_helpers import calls, install
from test_limits import MB, assert_refused, capped, pytestmark  # noqa: F401


def test_calendar_whose_pages_never_end(home):
    install(home, "gog", "say({'events': [], 'nextPageToken': 'more'})")
    home.configure(connectors={"calendar": {"enabled": True, "provider": "gog"}})
    assert_refused(home, "sensor-sweep --only calendar", "over 40 pages")
    assert len(calls(home, "gog")) == 40


def test_todoist_whose_pages_never_end(home, serve):
    server = serve()
    server.script({"results": [], "next_cursor": "more"})
    home.configure(connectors={"todoist": {"enabled": True, "token": "t", "base_url": server.url}})
    assert_refused(home, "sensor-sweep --only todoist", "over 100 pages")
    assert len(server.requests) == 100


def test_answer_of_a_search(cli, net):
    net.wikipedia.script(json.dumps({"query": {"search": []}}).ljust(4 * MB + 1))
    cli.ok("research", "add", "tidal turbines")
    assert "over 4,194,304 bytes" in capped("research")[1]


def test_remote_that_never_answers(cli, home):
    install(home, "ssh", "import time; time.sleep(600)")
    home.configure(sharing={"timeout_seconds": 1})
    for words in ("did not finish in 1 s", "raise sharing.timeout_seconds"):
        assert_refused(home, "sync --remote ssh://127.0.0.1/memory.git", words)


def test_remote_that_is_pushed_to_for_ever(home, tmp_path):
    remote = tmp_path / "remote.git"
    git(tmp_path, "init", "--bare", remote)
    desk = Machine(tmp_path / "desk")
    desk.remember("Glaze is in the shed.")
    desk("sync", "--remote", remote)
    desk.remember("The kiln holds forty mugs.")
    other = 'env -i PATH="$PATH" git -c user.name=Ana -c user.email=ana@example.test'
    hook = remote / "hooks/pre-receive"
    hook.write_text(
        f"#!/bin/sh\n{other} update-ref refs/heads/total-recall "
        f'"$({other} commit-tree -m Rival -p total-recall total-recall^{{tree}})"\n'
    )
    hook.chmod(0o755)
    status, output = capped(["--workspace", str(desk.root), "sync"])
    assert (status, "the next sync tries again" in output) == (1, True), output
    assert git(remote, "log", "--format=%s", "total-recall").count("Rival") == 5
    hook.unlink()
    desk("sync")
    assert "forty mugs" in git(remote, "grep", "mugs", "total-recall")


def test_program_that_never_prints_its_secret(home, monkeypatch):
    monkeypatch.setattr("total_recall.core.limits.SECRET_COMMAND_SECONDS", 0.2)
    settings = {"enabled": True, "token_command": "sleep 600", "base_url": "http://127.0.0.1:1"}
    home.configure(connectors={"todoist": settings})
    assert_refused(home, "sensor-sweep --only todoist", "sleep did not finish in 0.2 s")


def test_call_of_a_connector_that_never_ends(home, monkeypatch):
    monkeypatch.setattr("total_recall.core.limits.CONNECTOR_CALL_SECONDS", 0.2)
    install(home, "gog", "import time; time.sleep(600)")
    home.configure(connectors={"calendar": {"enabled": True, "provider": "gog"}})
    assert_refused(home, "sensor-sweep --only calendar", "gog did not finish in 0.2 s")
