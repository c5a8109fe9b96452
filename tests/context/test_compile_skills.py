"""Nodes in skills, and the derived files."""

import json

import pytest
from rules import items, make_project, on_schedule, write_node

SKILL = """---
name: database-migrations
description: Write and apply Postgres schema migrations.
---
Always use a transaction. Add the column, backfill the table, then drop the old index.
"""
RELATED = "Postgres migrations need a lock timeout."


@pytest.fixture
def skill(home):
    home.configure(compile={"skill_folders": ["skills"]})
    return home.write("skills/migrate/SKILL.md", SKILL)


def test_named_nodes_come_first_and_unrelated_ones_stay_out(cli, home, skill):
    write_node(home, "timeout", RELATED, "patterns")
    write_node(home, "ask", "Tell Ana.", "facts", routes_to_skills=["Database Migrations"])
    write_node(home, "tea", "Always use green tea.", "preferences")
    write_node(home, "lunch", "Book a table for lunch.", "facts")
    cli.ok("compile")
    assert skill.read_text().startswith(SKILL)
    assert items(skill) == ["Tell Ana.", RELATED]
    routes = home.records("memory/derived/skill-routes.jsonl")
    assert [(each["skill"], each["node"]) for each in routes] == [
        ("migrate", "ask"),
        ("migrate", "timeout"),
    ]


def test_skill_gets_seven_nodes_at_most(cli, home, skill):
    for number in range(12):
        write_node(home, f"step-{number}", f"Postgres migration {number} is applied.", "facts")
    cli.ok("compile")
    assert len(items(skill)) == 7


def test_own_block_does_not_keep_a_node_relevant(cli, home, skill):
    write_node(home, "tea", "Brew green tea gently.", "facts", routes_to_skills=["migrate"])
    cli.ok("compile")
    assert items(skill)
    write_node(home, "tea", "Brew green tea gently.", "facts")
    cli.ok("compile")
    assert skill.read_text() == SKILL


def test_a_repositorys_skill_gets_personal_nodes_only_when_asked(cli, home):
    shop = make_project(home, {".claude/skills/migrate/SKILL.md": SKILL})
    skill = shop / ".claude/skills/migrate/SKILL.md"
    home.configure(compile={"skill_folders": [str(shop / ".claude/skills")]})
    write_node(home, "timeout", RELATED, "patterns")
    write_node(home, "ours", "Our Postgres schema is called shop.", "facts", x_project=str(shop))
    cli.ok("compile")
    assert items(skill) == ["Our Postgres schema is called shop."]
    cli.ok("compile", "--personal")
    with on_schedule():
        cli.ok("compile")
    assert RELATED in items(skill)
    cli.ok("compile", "--no-personal")
    assert RELATED not in items(skill)


def test_canvas_is_bounded_and_its_edges_join_its_cards(cli, home):
    for number in range(230):
        write_node(home, f"jar-{number}", f"Jar {number}.", "facts", related=[f"jar-{number + 1}"])
    write_node(home, "tabs", "Always indent with tabs.")
    write_node(home, "rumour", "A rumour.", "facts", x_origin="external", importance=5)
    cli.ok("compile")
    canvas = json.loads(home.read("memory/derived/vault.canvas"))
    ids = {card["id"] for card in canvas["nodes"]}
    assert len(ids) == len({(card["x"], card["y"]) for card in canvas["nodes"]}) == 200
    assert ids & {"tabs", "rumour"} == {"tabs"}
    assert canvas["edges"]
    assert all({edge["fromNode"], edge["toNode"]} <= ids for edge in canvas["edges"])
