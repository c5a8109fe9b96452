"""How an interface opens the workspace."""


def test_a_subcommand_writes_to_the_log_of_its_group(cli, home):
    home.configure(no_such_section=1)
    cli.ok("sessions", "list")
    assert "no_such_section" in home.read("logs/sessions.log")
    assert not (home.root / "logs/list.log").exists()
