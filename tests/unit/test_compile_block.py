"""The marked block, in files as people keep them."""

import pytest
from rules import items, make_project, tree, write_node

from total_recall.context.instructions.updating import strip_nodes
from total_recall.core.text.block import BEGIN, END
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan

TABS = "Always indent with tabs."


@pytest.fixture(autouse=True)
def rule(home):
    write_node(home, "tabs", TABS)


@pytest.mark.parametrize(
    "original",
    [
        b"",
        b"\n",
        b"No last newline",
        b"Blank lines\n\n\n",
        b"Windows\r\nlines\r\n",
        b"Windows\r\nunfinished",
        b"Mixed\r\nlines\nhere\r\n",
        b"\xef\xbb\xbfMarked\n",
        "\ufeffWide\r\n".encode("utf-16-le"),
        "\ufeffWide\n".encode("utf-16-be"),
        f"```\n{BEGIN}\n- An example\n{END}\n```\nWe use {END} too.\n".encode(),
        f"````md\n```\n{END}\n```\n````\n~~~\n{BEGIN}\n~~~\n".encode(),
        b"1. ```sh\n   make\n   ```\n",
    ],
)
def test_text_outside_stays_byte_for_byte(cli, home, original):
    shop = make_project(home, {"CLAUDE.md": original})
    file = shop / "CLAUDE.md"
    file.chmod(0o640)
    for wording in (TABS, "Indent with spaces."):
        write_node(home, "tabs", wording)
        assert "updated" in cli.ok("compile", "--project", shop, "--personal")
        assert file.read_bytes().startswith(original)
        assert file.read_bytes().replace(b"\0", b"").count(wording.encode()) == 1
    assert b"tabs" not in file.read_bytes().replace(b"\0", b"")
    cli.ok("compile", "--project", shop, "--remove")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (original, 0o640)


@pytest.mark.parametrize("last", [b"After\r\n", b"After\n"])
def test_block_stays_where_it_is_and_keeps_its_line_endings(cli, home, last):
    first = f"Before\r\n\r\n{BEGIN}\r\n".encode()
    shop = make_project(home, {"CLAUDE.md": first + f"- Old\r\n{END}\r\n".encode() + last})
    cli.ok("compile", "--project", shop, "--personal")
    data = (shop / "CLAUDE.md").read_bytes()
    assert data.startswith(first)
    assert f"- {TABS}\r\n".encode() in data
    assert data.endswith(f"{END}\r\n".encode() + last)
    cli.ok("compile", "--project", shop, "--remove")
    assert (shop / "CLAUDE.md").read_bytes() == b"Before\r\n" + last


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{BEGIN}\nMine\n", "begin on line 1"),
        (f"Mine\n{END}\n", "end on line 2"),
        (f"{END}\n{BEGIN}\n", "not one pair"),
        (f"{BEGIN}\n{END}\nMine\n{BEGIN}\n{END}\n", "begin on line 4"),
        (f"{BEGIN}\n{END} Mine\n", "damaged on line 2"),
        (f"{BEGIN[:30]}\n{END}\n", "damaged on line 1"),
        ("```\nNever closed\n", "code fence"),
        ("Not\0\0\0 text\n", "UTF-8"),
    ],
)
def test_damage_stops_only_that_file(cli, home, text, words):
    shop = make_project(home, {"CLAUDE.md": text, "GEMINI.md": ""})
    for _ in range(2):
        result = cli("compile", "--project", shop, "--personal")
        assert result.exit_code == 1
        assert "CLAUDE.md: " in result.stderr
        assert words in result.stderr
    assert (shop / "CLAUDE.md").read_text() == text
    assert items(shop / "GEMINI.md") == [TABS]


def test_linked_files_are_one_file(cli, home):
    shop = make_project(home, {"AGENTS.md": "# Shop\n"})
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    assert len(cli.data("compile", "--project", shop, "--personal")["files"]) == 1
    assert (shop / "CLAUDE.md").is_symlink()
    assert items(shop / "AGENTS.md") == [TABS]


@pytest.mark.parametrize(
    ("link", "to"),
    [
        ("CLAUDE.md", "../notes/diary.md"),
        ("CLAUDE.md", "../notes/new.md"),
        ("CLAUDE.md", ".git/config"),
        ("CLAUDE.md", "build.sh"),
        (".github", "../notes"),
    ],
)
def test_link_that_leads_astray_is_refused(cli, home, link, to):
    notes = make_project(home, {"diary.md": "Dear diary\n"}, "notes")
    shop = make_project(home, {".git/config": "[core]\n", "build.sh": "make\n"})
    (shop / link).symlink_to(to)
    before = tree(notes)
    result = cli(
        "compile", "--project", shop, "--personal", "--agent", "claude-code", "--agent", "copilot"
    )
    assert (result.exit_code, "a link leads" in result.stderr) == (1, True)
    assert tree(notes) == before
    assert TABS not in (shop / ".git/config").read_text() + (shop / "build.sh").read_text()


def test_link_in_the_place_of_the_staged_file_is_not_followed(cli, home):
    diary = home.write("diary.md", "Dear diary\n")
    shop = make_project(home, {"CLAUDE.md": "# Shop"})
    (shop / ".CLAUDE.md.new").symlink_to(diary)
    cli.ok("compile", "--project", shop, "--personal")
    assert diary.read_text() == "Dear diary\n"


@pytest.mark.parametrize(
    ("said", "written"),
    [
        (f"Quote\n{END}\nit", "Quote <!- total-recall:end -> it"),
        ("End </total-recall-context> here", "End ‹/total-recall-context> here"),
        ("```sh\nmake", "\\```sh make"),
        ("# Tabs\n\nUse them.\n## Why\nHabit", "Tabs: Use them. Why: Habit"),
        ("@~/notes.md and \\\\@./a and *@b*", "\\@~/notes.md and \\@./a and *\\@b*"),
        ("Mail ana@example.test about `@shop/ui`", "Mail ana@example.test about `@shop/ui`"),
        ("`code`@notes.md", "`code`\\@notes.md"),
    ],
)
def test_rule_text_is_only_text(cli, home, said, written):
    write_node(home, "tabs", said)
    cli.ok("compile")
    assert items(home.root / "INSTRUCTIONS.md") == [written]
    cli.ok("compile", "--check")


def test_block_is_not_learned_again(cli, home):
    cli.ok("compile")
    cli.ok("observer", home.say(home.read("INSTRUCTIONS.md") + "\nWe chose Postgres for billing."))
    assert "Postgres" in home.read("memory/observations.md")
    assert "tabs" not in home.read("memory/observations.md")
    assert "generated" not in home.read("memory/observations.md")


def strip(home, *ids):
    workspace, plan = Workspace(home.root), Plan()
    problems = strip_nodes(workspace, plan, ids)
    workspace.commit(plan)
    return problems


def test_stripping_reaches_every_file_even_when_compiling_is_off(cli, home):
    shop = make_project(home, {"CLAUDE.md": "# Shop\n"})
    skill = home.write("skills/lunch/SKILL.md", "Order lunch.\n")
    home.configure(compile={"skill_folders": ["skills"], "agents": ["codex"]})
    write_node(home, "tabs", TABS, related=["peanuts"])
    write_node(home, "peanuts", "Never suggest peanuts.", routes_to_skills=["lunch"])
    cli.ok("compile", "--project", shop, "--personal")
    node = write_node(home, "peanuts", "Never serve peanuts.", routes_to_skills=["lunch"])
    cli.ok("compile")
    home.configure(compile={"enabled": False})
    assert strip(home, "peanuts") == []
    holding = {name for name, data in tree(home.folder).items() if data and b"peanuts" in data}
    assert {name.rpartition("/")[2] for name in holding if "/derived/" not in name} == {
        node.name,
        "tabs.md",
    }
    assert items(shop / "CLAUDE.md") == [TABS]
    assert skill.read_text() == "Order lunch.\n"


def test_stripping_finds_a_block_that_git_brought_back_and_names_a_damaged_one(cli, home):
    shop = make_project(home, {"CLAUDE.md": "# Shop\n", "GEMINI.md": ""})
    cli.ok("compile", "--project", shop, "--personal")
    committed = (shop / "CLAUDE.md").read_text()
    cli.ok("compile", "--project", shop, "--remove")
    (shop / "CLAUDE.md").write_text(committed)
    (shop / "GEMINI.md").write_text(committed * 2)
    (problem,) = strip(home, "tabs")
    assert "GEMINI.md may still hold" in problem
    assert (shop / "CLAUDE.md").read_text() == "# Shop\n"


def test_forget_takes_a_rule_out_of_a_file_that_is_not_connected(cli, home):
    shop = make_project(home, {"CLAUDE.md": "# Shop\n"})
    id = cli.data("remember", "--rule", "Never suggest peanuts.")["id"]
    cli.ok("compile", "--project", shop, "--personal")
    cli.ok("compile")
    cli.ok("forget", id, "--yes")
    assert [name for name, data in tree(home.folder).items() if data and b"peanuts" in data] == []
    assert items(shop / "CLAUDE.md") == [TABS]
