"""The user's commands in instruction files."""

from command_scripts import IN_PROJECT, create, script
from rules import items, make_project, write_node

from total_recall.core.text.display import count_tokens


def test_each_new_changed_and_removed_command_is_noticed_and_never_run(cli, home):
    own = home.root / "INSTRUCTIONS.md"
    cli.ok("compile")
    create(cli, "deploy", f"touch {home.folder}/ran", risk="production", help="Ship @main.")
    create(cli, "status", "true", help="Mine.")
    cli.ok("compile")
    assert items(own) == [
        "Command `total-recall deploy` (risk: production; ask the user before adding --yes): "
        "Ship \\@main.",
        "Command `total-recall command run status` (risk: none): Mine.",
    ]
    home.write("commands/machine/status", script("true", help="Ours."))
    cli.ok("command", "remove", "deploy")
    assert cli("compile", "--check").exit_code == 1
    cli.ok("compile")
    assert items(own) == ["Command `total-recall command run status` (risk: none): Ours."]
    cli.ok("compile", "--remove")
    assert not own.exists()
    assert not (home.folder / "ran").exists()


def test_a_project_lists_each_name_once_and_only_what_is_trusted(cli, home):
    cloned = {f"{IN_PROJECT}/{name}": script("true", help="Cloned.") for name in ("a", "b")}
    shop = make_project(home, {"AGENTS.md": "Ours.\n", **cloned})
    create(cli, "a", "true", help="Mine.")
    cli.ok("compile", "--project", shop, "--personal", "--connect")
    assert items(shop / "AGENTS.md") == ["Command `total-recall a` (risk: none): Mine."]
    cli.ok("compile")
    cli.ok("command", "trust", "a", "--project", shop, "--yes")
    cli.ok("compile")
    assert items(shop / "AGENTS.md") == ["Command `total-recall a` (risk: none): Cloned."]
    (shop / IN_PROJECT / "a").write_text(script("true", help="Pulled."))
    cli.ok("compile")
    assert (shop / "AGENTS.md").read_text() == "Ours.\n"


def test_the_machines_commands_are_personal_and_a_groups_are_not(cli, home):
    shop = make_project(home, {"AGENTS.md": "Ours.\n"})
    create(cli, "early", "true")
    assert cli.data("compile", "--project", shop, "--connect")["files"][0]["commands"] == []
    assert "1 of them personal" in cli.ok("compile", "--project", shop, "--personal")
    create(cli, "late", "true")
    cli.ok("command", "group", "shops", shop)
    create(cli, "stock", "true", "--group", "shops")
    assert cli.data("compile")["files"][1]["commands"] == ["early", "stock"]
    assert cli.data("compile", "--project", shop, "--no-personal")["files"][0]["commands"] == [
        "stock"
    ]


def test_commands_give_way_to_rules_within_the_budget(cli, home):
    own = home.root / "INSTRUCTIONS.md"
    write_node(home, "rule", "Never push to main.")
    for count, last in ((50, "Command `total-recall c049` (risk: none)"), (200, "more commands.")):
        for number in range(count):
            home.write(f"commands/machine/c{number:03}", script("true", help="Long words. " * 9))
        cli.ok("compile")
        assert items(own)[0] == "Never push to main."
        assert items(own)[-1].endswith(last)
        assert count_tokens(own.read_text().strip()) < 1000


def test_forgetting_a_rule_keeps_the_commands(cli, home):
    write_node(home, "rule", "Never push to main.")
    create(cli, "a", "true")
    home.write("commands/machine/broken", "#!/bin/sh\n")
    assert "broken: it has no help" in cli("compile").stderr
    cli.ok("forget", "rule", "--yes")
    assert items(home.root / "INSTRUCTIONS.md") == [
        "Command `total-recall a` (risk: none): Does a thing."
    ]
