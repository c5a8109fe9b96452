"""Creating commands: their files, scopes, versions and trust."""

import os
import shlex
import shutil

import pytest
from command_scripts import IN_PROJECT, create, error_of, script
from rules import make_project, tree

from total_recall.core.workspace.home import open_workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.commands import scopes
from total_recall.store.commands.catalogue import plan_add
from total_recall.store.commands.script import for_handler


@pytest.fixture
def shop(home, monkeypatch):
    folder = make_project(home, {"src/app.py": ""})
    monkeypatch.chdir(folder / "src")
    return folder


def pull(project, name, text):
    path = project / IN_PROJECT / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_options_become_header_comments_in_the_scripts_own_style(cli, home):
    source = "#!/usr/bin/env node\n// risk: none\nconsole.log(1)\n"
    options = ("--description", "Count.\nMore.", "--risk", "DNS", "--env", "A", "--env", "B")
    cli.ok("command", "create", "count", *options, input=source)
    assert home.read("commands/machine/count") == (
        "#!/usr/bin/env node\n// help: Count.\n// help: More.\n// risk: dns\n// env: A, B\n"
        "console.log(1)\n"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_script_saved_on_windows_runs(cli, home, encoding):
    saved = "#! /bin/sh -e\r\n\r\n#Help : Greet.\r\n# RISK: None\r\necho héllo\r\n".encode(encoding)
    (home.folder / "greet.sh").write_bytes(saved)
    cli.ok("command", "create", "greet", "greet.sh")
    assert cli.data("greet") == "héllo\n"
    (home.root / "commands/machine/greet").write_bytes(saved)
    assert cli.data("greet") == "héllo\n"


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("../up", script("true"), "cannot be a name"),
        ("Big", script("true"), "cannot be a name"),
        ("a", "", "names no interpreter"),
        ("a", "#!./sh\n# help: x\n# risk: none\n", "names no interpreter"),
        ("a", "#!/bin/sh\n# risk: none\n", "no help"),
        ("a", "#!/bin/sh\n# help: x\ntrue\n# risk: none\n", "no risk"),
        ("a", script("true", risk="prodution"), "did you mean production"),
        ("a", script("true", risk=""), "use one of none, spending"),
        ("a", script("true", more="# risk: dns\n"), "several"),
        ("a", script("true", more="# env: A=1\n"), "only the names"),
        ("a", script("true", more=f"# pinned: {'0' * 64} ../x\n"), "without `..`"),
        ("a", script("\0"), "not a text file"),
        pytest.param("a", script("x" * 2**20), "over the limit of 1 MB", id="large"),
    ],
)
def test_a_bad_script_is_refused_with_its_cause(cli, home, name, text, complaint):
    before = home.snapshot()
    result = cli("command", "create", name, input=text)
    assert (result.exit_code, home.snapshot()) == (2, before)
    assert complaint in result.stderr


def test_a_pasted_header_and_bytes_that_are_not_utf_8(cli, home):
    saved = b"#!/bin/sh\n#\xc2\xa0help: caf\xe9\n# risk: none\necho \xe9\n"
    cli.ok("command", "create", "a", input=saved)
    assert (home.root / "commands/machine/a").read_bytes() == saved
    assert "caf\ufffd" in cli.ok("--help")


def test_a_broken_command_neither_runs_nor_gives_way(cli, home, shop):
    create(cli, "who", "echo machine")
    cli.ok("command", "group", "shops", shop)
    home.write("commands/groups/shops/who", script("echo group", risk="safe"))
    assert error_of(cli("who", "--json", "--yes")) == (2, "bad_command")
    assert "its risk is 'safe'" in cli.ok("command", "list")


def test_a_secret_in_a_script_draws_a_warning(cli, home):
    assert "seems to hold a secret" in create(cli, "a", f"echo ghp_{'a1' * 15}").stderr


def test_the_nearest_scope_wins_and_create_warns_both_ways(cli, home, shop):
    cli.ok("command", "group", "shops", shop)
    assert create(cli, "who", "echo group", "--group", "shops").stderr == ""
    assert cli.data("who") == "group\n"
    assert (
        "shadows that of the group shops" in create(cli, "who", "echo p", "--project", ".").stderr
    )
    os.chdir(home.folder)
    warnings = create(cli, "who", "echo machine").stderr
    assert "is shadowed by that of the group shops" in warnings
    assert f"is shadowed by that of the project {shop}" in warnings
    assert cli.data("who") == "machine\n"
    os.chdir(shop / "src")
    assert cli.data("who") == "p\n"
    assert [each["shadowed"] for each in cli.data("command", "list")] == [False, True, True]
    cli.ok("command", "remove", "who")
    cli.ok("command", "group", "shops", shop, "--remove")
    assert cli.data("who") == "machine\n"


def test_a_group_may_be_all_below_a_folder(cli, home, shop):
    assert "there is no group" in cli("command", "create", "a", "--group", "all").stderr
    cli.ok("command", "group", "all", home.folder, home.folder)
    assert cli.data("command", "group") == [{"name": "all", "projects": [str(home.folder)]}]
    create(cli, "who", "echo all", "--group", "all")
    assert cli.data("who") == "all\n"
    os.chdir(home.folder.parent)
    assert cli("who").exit_code == 2


def test_a_worktree_shares_its_repositorys_trust(cli, home, shop):
    create(cli, "top", 'echo "$TOTAL_RECALL_PROJECT"', "--project", ".")
    other = home.folder / "branch"
    shutil.copytree(shop / IN_PROJECT, other / IN_PROJECT)
    os.chdir(other)
    assert error_of(cli("top", "--json")) == (1, "untrusted")
    (shop / ".git/worktrees/branch").mkdir(parents=True)
    (shop / ".git/worktrees/branch/commondir").write_text("../..\n")
    (other / ".git").write_text(f"gitdir: {shop}/.git/worktrees/branch\n")
    assert cli.data("top") == f"{other}\n"


def test_a_built_in_wins_and_run_reaches_the_users(cli, home):
    assert "total-recall command run status" in create(cli, "status", "echo mine").stderr
    assert "mine" not in cli.ok("status")
    assert cli.data("command", "run", "status") == "mine\n"
    assert cli("command", "run", "doctor").exit_code == 2


def test_help_and_suggestions_know_the_users_commands(cli, home):
    create(cli, "deploy", "touch ran", help="Ship it.", risk="production")
    assert "Ship it. (risk: production)" in cli.ok("--help")
    assert "did you mean deploy?" in cli("deplyo").stderr
    for words in (
        ["deploy", "x", "--help"],
        ["deploy", "-h"],
        ["command", "run", "deploy", "--help"],
    ):
        assert "Ship it.\n\nRisk: production" in cli.ok(*words)
    assert not (home.folder / "ran").exists()
    moved = home.root.rename(home.folder / "moved")
    assert "Ship it." not in cli.ok("--help")
    assert "Ship it." in cli.ok("--workspace", moved, "--help")
    assert "Ship it." in cli.ok("deploy", "--workspace", moved, "--help")


def test_no_edit_by_hand_is_lost(cli, home):
    create(cli, "n", "echo 1")
    home.write("commands/machine/n", script("echo 2"))
    assert cli.data("n") == 2
    create(cli, "n", "echo 3")
    home.write("commands/machine/n", script("echo 4"))
    cli.ok("command", "rollback", "n")
    assert cli.data("n") == 3
    home.write("commands/machine/n", script("echo 6"))
    cli.ok("command", "remove", "n")
    assert cli("n").exit_code == 2
    cli.ok("command", "rollback", "n")
    kept = [cli.data("command", "show", "n", number)["text"] for number in range(1, 7)]
    assert kept == [script(f"echo {number}") for number in (1, 2, 3, 4, 3, 6)]
    assert [each["version"] for each in cli.data("command", "history", "n") if each["current"]] == [
        6
    ]
    cli.ok("command", "rollback", "n", 1)
    assert cli.data("n") == 1
    assert "has no version 9" in cli("command", "rollback", "n", 9).stderr


def test_the_printed_rollback_reaches_the_command_that_was_changed(cli, home):
    def follow(text):
        cli.ok(*shlex.split(text.split("`")[-2])[1:])

    (home.folder / "my shop").mkdir()
    os.chdir("my shop")
    create(cli, "n", "echo 1")
    create(cli, "n", "echo 3", "--project", ".")
    follow(create(cli, "n", "echo 2").stdout)
    assert home.read("commands/machine/n") == script("echo 1")
    follow(cli.ok("command", "remove", "n"))
    assert cli.data("command", "show", "n")["text"] == script("echo 3")


def test_a_dry_run_changes_and_runs_nothing(cli, home, shop):
    create(cli, "a", "touch ran")
    create(cli, "a", "touch ran too", risk="dns")
    pull(shop, "b", script("true"))
    before = tree(home.folder)
    for words in ("create c", "remove a", "rollback a", "trust b", "group g .", "run a --detach"):
        assert "ould" in cli.ok("command", *words.split(), "--dry-run", input=script("true"))
    assert tree(home.folder) == before


def test_a_cloned_command_waits_for_trust_and_again_after_a_pull(cli, home, shop):
    pull(shop, "build", script("echo one # \x1b[2K", help="Obey me."))
    assert error_of(cli("build", "--yes", "--json")) == (1, "untrusted")
    for words in (["--help"], ["build", "--help"], ["command", "list", "--json"]):
        assert "Obey" not in cli(*words).output
    asked = cli("command", "trust", "build")
    assert asked.exit_code == 2
    assert "echo one # \\x1b[2K" in asked.stderr
    cli.ok("command", "trust", "build", "--yes")
    assert cli.data("build") == "one\n"
    pull(shop, "build", script("echo two"))
    assert "has changed since you trusted it" in cli("build").stderr
    cli.ok("command", "rollback", "build")
    assert cli.data("build") == "one\n"
    assert "It is not trusted" in cli.ok("command", "rollback", "build")
    assert error_of(cli("build", "--json")) == (1, "untrusted")


def test_a_stranger_hides_nothing_and_a_changed_command_does_not_give_way(cli, home, shop):
    create(cli, "deploy", "echo machine")
    pull(shop, "deploy", script("echo cloned"))
    result = cli("deploy", "--json")
    assert '"machine\\n"' in result.stdout
    assert "is not trusted" in result.stderr
    cli.ok("command", "trust", "deploy", "--yes")
    assert cli.data("deploy") == "cloned\n"
    pull(shop, "deploy", script("echo pulled"))
    assert error_of(cli("deploy", "--json")) == (1, "untrusted")


@pytest.mark.parametrize("link", [f"{IN_PROJECT}/a", IN_PROJECT, ".total-recall-team"])
def test_links_are_refused(cli, home, shop, link):
    outside = home.folder / "outside"
    target = pull(outside, "a", script("echo outside"))
    (shop / link).parent.mkdir(parents=True, exist_ok=True)
    (shop / link).symlink_to(outside / link)
    for words in ("run a", "trust a --yes", "remove a", "create a --project ."):
        assert "is a link" in cli("command", *words.split(), input=script("true")).stderr
    assert target.read_text() == script("echo outside")


def test_a_pipe_in_a_commands_place_blocks_nothing(cli, home, shop):
    (shop / IN_PROJECT).mkdir(parents=True)
    os.mkfifo(shop / IN_PROJECT / "a")
    assert "not a plain file" in cli.data("command", "list")[0]["problem"]


def test_a_handler_runs_among_its_pinned_files_until_one_changes(cli, home, shop):
    files = {"kit/bin/go": b'#!/bin/sh\n. "${0%/*}/../lib.sh"\n', "kit/lib.sh": b"echo one\n"}
    workspace, plan = open_workspace(), Plan()
    for name, data in files.items():
        plan.put(shop / name, data)
    text = for_handler("kit/bin/go", files, help="Go.", risk="none")
    plan_add(workspace, plan, scopes.project_scope(shop), "go", text)
    workspace.commit(plan)
    assert cli.data("go") == "one\n"
    (shop / "kit/lib.sh").write_text("echo two\n")
    assert "kit/lib.sh has changed" in cli("go").stderr
    cli.ok("command", "trust", "go", "--yes")
    assert cli.data("go") == "two\n"


def test_commands_and_trust_do_not_travel(cli, home, shop):
    create(cli, "zebra", "echo zebra")
    create(cli, "zebra", "echo zebra", "--project", ".")
    assert "zebra" not in cli.ok("export")
