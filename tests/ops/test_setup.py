"""`setup`, answered as a person would."""

import json
import os
import shutil
import signal

import dovecot
import pytest
from cron import Cron
from loopback import Answer, ModelServer

PASSES = ["", "", ""]  # the channel, the calendar and the mailbox
ICS = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR\r\n"


@pytest.fixture(autouse=True)
def cron(tmp_path, home):
    shutil.rmtree(home.root)
    for number, (name, said) in enumerate(
        [
            ("diary", "We chose to write about the okapi."),
            ("shop", "We chose Postgres for billing."),
        ]
    ):
        (home.folder / name).mkdir()
        record = {"type": "user", "sessionId": name, "cwd": str(home.folder / name)}
        record |= {"timestamp": f"2031-04-0{number + 6}T08:00:00Z", "message": {"content": said}}
        home.write(home.folder / f".claude/projects/{name}/s.jsonl", json.dumps(record) + "\n")
    return Cron(tmp_path / "cron")


def answer(cli, *answers):
    result = cli("setup", input="".join(f"{line}\n" for line in answers))
    assert result.exit_code == 0, result.output
    return result


def outside(home):
    paths = (path for path in home.folder.rglob("*") if not path.is_relative_to(home.root))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_yes_does_it_all_twice_the_same_and_undo_leaves_only_the_memory(cli, home, cron):
    before = outside(home)
    told = cli.ok("setup", "--yes")
    assert f"Your next session in {home.folder / 'shop'} will be told" in told
    assert ("Postgres" in told, "okapi" in told) == (True, False)
    assert "hooks" in home.read(home.folder / ".claude/settings.json")
    assert cron.line()
    assert set(map(tuple, cli.data("status")["models"].values())) == {("built-in engine",)}
    wired, notes = outside(home), home.observations.read_text()
    assert cli.ok("setup", "--yes") == told
    assert (outside(home), home.observations.read_text()) == (wired, notes)

    cli.ok("remember", "--rule", "Never push to main.")
    cli.ok("compile")
    cli.ok("setup", "--undo")
    assert (outside(home), cron.table.read_text()) == (before, "")
    assert home.observations.read_text() == notes


@pytest.mark.parametrize(
    ("options", "typed"), [([], ""), ([], "n\n"), (["--dry-run"], "y\n"), (["--json"], "y\n")]
)
def test_without_a_yes_it_only_shows_its_plan(cli, home, cron, options, typed):
    before = outside(home)
    result = cli("setup", *options, input=typed)
    assert (result.exit_code, "settings.json" in result.output) == (0, True)
    assert (outside(home), home.root.exists(), cron.table.exists()) == (before, False, False)


@pytest.mark.parametrize("typed", ["1", "~/diary", " diary, "])
def test_a_project_that_is_left_out_is_never_stored_and_stays_out(cli, home, typed):
    result = answer(cli, "", "7", typed, "", *PASSES)
    assert "neither in the list nor a folder" in result.output
    cli.ok("setup", "--undo")
    cli.ok("observer")
    assert not any(b"okapi" in data for data in home.snapshot().values())
    assert "Postgres" in home.observations.read_text()


@pytest.mark.parametrize("history", ["n", "y"])
def test_a_local_model_is_tried_and_reads_the_history_only_if_asked(cli, home, serve, history):
    model = serve(ModelServer)
    model.pages = {"/v1/models": {"data": [{"id": "nomic-embed"}, {"id": "qwen3"}]}}
    model.script({"notes": []})
    result = answer(cli, "", "", "local", f"{model.url}/v1", "", history, *PASSES)
    assert "tokens on a day like your last" in result.output
    assert "Postgres" in result.stdout
    assert [request.json["model"] for request in model.requests] == ["qwen3"]
    cli.ok("observer")
    assert any("Postgres" in prompt for prompt in model.prompts) == (history == "y")
    assert cli.data("status")["models"]["rumination"] == ["built-in engine"]


def test_a_channel_and_a_calendar_are_kept_once_they_work(cli, home, serve):
    broken, hook, calendar = serve(), serve(), serve()
    broken.script(Answer({}, 404))
    calendar.script(ICS)
    channel = ["webhook", f"{broken.url}/hush", "webhook", f"{hook.url}/hush?a=${{b}}"]
    result = answer(cli, "", "", "", *channel, broken.url, f"{calendar.url}/hush.ics", "")
    assert result.output.count("That did not work") == 2
    assert "This is a test" in hook.requests[0].json["text"]
    cli("doctor", "--test-alert")
    assert hook.requests[1].path == hook.requests[0].path
    assert "hush" not in home.read("config/aie.yaml")
    assert cli.data("sensor-sweep")["connectors"] == ["calendar", "filewatch"]
    assert "Send alerts to" not in answer(cli, "", "", "", "").output
    cli.ok("setup", "--undo")
    assert "hush" not in home.read(".env")
    assert cli.data("sensor-sweep")["connectors"] == ["filewatch"]


def test_a_mailbox_is_tried_with_its_password(cli, home):
    server = dovecot.Dovecot()
    try:
        os.environ["SSL_CERT_FILE"] = server.ca_file
        login = ["ana@example.test", f"127.0.0.1:{server.port}"]
        result = answer(cli, "", "", "", "", "", *login, "wrong", *login, dovecot.PASSWORD)
        assert result.output.count("That did not work") == 1
        assert "mail.own" in cli.data("sensor-sweep")["connectors"]
    finally:
        server.close()


def test_one_that_was_interrupted_can_be_run_again(cli, home, cron):
    with cli.start("setup", stdin=-1) as first:
        print("y\n1", file=first.stdin, flush=True)
        next(line for line in first.stderr if "language model" in line)
        first.send_signal(signal.SIGKILL)
    assert "Postgres" in cli.ok("setup", "--yes")
    assert len(home.records("memory/sessions/*.jsonl")) == 1
    assert cron.line()


def test_under_wsl_the_editors_chats_are_found_on_the_windows_side(cli, home):
    os.environ["PATH"] += ":/mnt/c/Users/Ana B/AppData/Local/Microsoft/WindowsApps"
    cli.ok("setup", "--yes")
    assert '"windows_home": "/mnt/c/Users/Ana B"' in home.read("config/aie.yaml")
    home.configure(hosts={"windows_home": "~/windows"})
    request = {"requestId": "r", "message": {"text": "Round the tax down."}}
    storage = home.folder / "windows/AppData/Roaming/Code/User/workspaceStorage/9f"
    home.write(
        storage / "chatSessions/a.json", json.dumps({"sessionId": "a", "requests": [request]})
    )
    home.write(storage / "workspace.json", '{"folder": "vscode-remote://wsl%2Bubuntu/srv/shop"}')
    cli.ok("observer")
    assert "/srv/shop" in {one["project"] for one in home.records("memory/sessions/*.jsonl")}


def test_a_second_run_respects_a_disconnect_and_says_what_an_exclusion_leaves(cli, home):
    cli.ok("setup", "--yes")
    cli.ok("disconnect", "claude-code")
    assert "forget --project" in answer(cli, "", "1", "", *PASSES).output
    assert not (home.folder / ".claude/settings.json").exists()
    cli.ok("setup", "--undo")
    assert cli.data("setup", "--yes")["agents"] == ["claude-code"]
