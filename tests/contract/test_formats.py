"""format-1/ was written by the commands, and every later version must open it whole.

Never change it. It was moved from its home, and its last `observer` died with a journal pending.
"""

import json
import re
import shutil

import pytest
from conftest import Home
from machines import Machine, git
from notes import archived
from promises import FORMAT_1, WHEN_FROZEN
from test_help import calls_in

from total_recall import Failure, Memory
from total_recall.interfaces.cli import examples


@pytest.fixture
def old(scratch_environment):
    home = Home(scratch_environment)
    shutil.copytree(FORMAT_1 / "workspace", home.root)
    home.set_clock(WHEN_FROZEN)
    config = home.folder / "shop/.git/config"
    config.parent.mkdir(parents=True)
    config.write_text('[remote "origin"]\nurl = git@example.com:ana/shop\n')
    return home


def missing_from(export):
    """The frozen export's records that another lacks. It may have more keys."""
    present = [json.loads(line) for line in export.splitlines()]
    frozen = map(json.loads, (FORMAT_1 / "export.jsonl").read_text("utf-8").splitlines()[1:])
    return [one for one in frozen if not any(one.items() <= other.items() for other in present)]


def test_all_its_memory_is_there(old, cli):
    assert cli("observer").stderr == ""
    cli.ok("undo")  # the remaking of its notes
    # The frozen export also has the note of a message that was still queued.
    assert ["saddles" in one["text"] for one in missing_from(cli.ok("export"))] == [True]
    assert cli.data("recall", "乌龙茶", "--kind", "message")[0]["message_id"] == "evening-0"
    (note,) = cli.data("recall", "saddles", "--kind", "observation", "--all-projects")
    assert "customers ask" in cli.ok("why", note["id"])
    context = cli.ok("context", "--project", "shop")
    for words in ("Always use tabs", "Copy the invoices", "9090", "Wednesdays", "blue drawer"):
        assert words in context
    for words in ("Never use tabs", "8080", "red team"):
        assert words not in context


def test_untouched_notes_are_made_again_once_and_the_old_ones_archived(old, cli):
    text = old.observations.read_text("utf-8")
    old.observations.write_text(text.replace("without a backup", "without two backups"), "utf-8")
    assert "Archived 3 notes of the earlier engine" in cli.ok("observer")
    assert archived(old).count("dc:reason=remade") == 3
    context = cli.ok("context", "--project", "shop")
    for words in ("two backups", "Postgres", "Wednesdays", "oolong", "blue drawer"):
        assert words in context
    assert "a backup" not in old.observations.read_text("utf-8")
    cli.ok("undo")
    assert "earlier engine" not in cli.ok("observer")
    assert "dc:id=o-7c67e87a94b6" in old.observations.read_text("utf-8")


def test_its_export_imports_whole(home, cli):
    home.set_clock(WHEN_FROZEN)
    home.configure(profile={"timezone": "Europe/Lisbon"})
    assert len(missing_from(cli.ok("export"))) > 30
    cli.ok("import", FORMAT_1 / "export.jsonl")
    assert missing_from(cli.ok("export")) == []


@pytest.fixture
def its_remote(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "sync/remote", tmp_path / "remote")
    git(folder, "init", "--initial-branch=total-recall")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Revision 1")
    git(folder, "checkout", "--detach")
    return folder


def test_its_remote_syncs_whole(its_remote, tmp_path):
    new = Machine(tmp_path / "new")
    new.set_clock(WHEN_FROZEN)
    new.configure(profile={"timezone": "Europe/Lisbon"})
    new("sync", "--remote", its_remote)
    assert missing_from(new("export")) == []


def test_what_it_had_synced_stays_deleted(old, cli, its_remote):
    shutil.copytree(FORMAT_1 / "sync/state", old.memory / "state", dirs_exist_ok=True)
    cli.ok("observer")
    deleted = [old.memory / name for name in ("favorites.md", "archive/observations/2031-03-20.md")]
    for path in deleted:
        path.unlink()
    assert cli.data("sync", "--remote", its_remote)["remote"]["received"] == {}
    assert not any(path.exists() for path in deleted)


def test_what_was_done_is_not_done_again_and_what_waited_is(old, cli, serve):
    webhook = serve()
    old.set_variables(ALERT_URL=webhook.url)
    assert "Archived 0 messages" in cli.ok("observer", FORMAT_1 / "chat.jsonl")
    cli.ok("rumination")
    cli.ok("emergency-surface")
    assert [request.json["summary"] for request in webhook.requests] == ["The till is offline"]
    assert b"lighthouse" not in b"".join(old.snapshot().values())
    assert "rejected" in cli("remember", "The courier is Zeppelin Express.").stderr


def test_what_waited_for_the_user_still_does(old, cli):
    assert "without a backup" in cli.ok("review")
    assert "never-use-tabs" in cli.ok("resolve")
    assert "brake pads" in cli.ok("reminders", "list")
    assert "chain wear" in cli.ok("research", "list")
    cli.ok("undo")
    assert "truing stand" in old.observations.read_text()


def test_its_tokens_commands_plugins_and_ledger_still_work(old, cli):
    assert cli.data("token", "revoke", "trt_" + "0" * 48)["name"] == "laptop"
    assert cli.data("greet") == "Good morning\n"
    cli.ok("command", "rollback", "greet")
    assert (cli.data("greet"), cli.data("ring")) == ("Hello\n", "ding\n")
    cli.ok("plugin", "verify", "bell")
    assert "agent/judge" in cli.ok("usage")
    for refresh in (("code", "index"), ("wiki", "ingest")):
        assert cli.data(*refresh)["roots"] == ["/srv/ana/shop"]


def test_a_newer_workspace_is_refused_untouched(old, cli):
    old.write("memory/state/format", "2\n")
    for name in ("mail.txt", "tidy.sh", "memory.jsonl"):
        (old.folder / name).write_text("#!/bin/sh\n")
    before = sorted(old.folder.rglob("*")), old.snapshot()
    # These have no workspace, another, or a protocol of their own on stdin.
    lines = re.sub(r"total-recall (demo|init|mcp|hook) .*", "", examples._EXAMPLES)
    for words in [["init"], *calls_in(lines)]:
        result = cli(*words, input="")
        assert result.exit_code == (1 if words[0] == "doctor" else 2), words
        assert "has format 2" in result.output, words
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s"})
    assert cli.start("hook", "claude-code", stdin=-1).communicate(event)[0] == ""
    assert "has format 2" in old.read("logs/hook.log")
    (old.root / "logs/hook.log").unlink()
    with pytest.raises(Failure, match="has format 2"):
        Memory().add("Hello")
    assert (sorted(old.folder.rglob("*")), old.snapshot()) == before
