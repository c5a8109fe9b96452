"""How an interface opens the workspace."""

from total_recall.core.workspace.home import open_workspace
from total_recall.ops import caller


def test_a_subcommand_writes_to_the_log_of_its_group(cli, home):
    home.configure(no_such_section=1)
    cli.ok("sessions", "list")
    assert "no_such_section" in home.read("logs/sessions.log")
    assert not (home.root / "logs/list.log").exists()


def test_a_server_opens_it_once_and_again_only_after_a_change(home, monkeypatch):
    opened = []

    def counting(*args, **options):
        opened.append(open_workspace(*args, **options))
        return opened[-1]

    monkeypatch.setattr(caller, "open_workspace", counting)
    server = caller.KeptLoaded(home.root, "serve")
    server.open()
    assert len(opened) == 1
    home.set_variables(NAME="value")
    assert server.open().variables["NAME"] == "value"
    home.set_clock("2032-01-01T12:00:00Z")
    server.open()
    server.open()
    assert len(opened) == 3


def test_a_server_misses_no_setting_that_is_saved_while_it_starts(home, monkeypatch):
    def overtaken(*args, **options):
        workspace = open_workspace(*args, **options)
        home.configure(serve={"port": 4000})
        return workspace

    monkeypatch.setattr(caller, "open_workspace", overtaken)
    assert caller.KeptLoaded(home.root, "serve").open().settings.serve.port == 4000
