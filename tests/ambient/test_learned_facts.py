"""learned-facts.json as a view of the vault."""

import json

import pytest
from nodes import in_force, nodes

from total_recall.core.workspace.home import open_workspace
from total_recall.store.erase.copies import erase_nodes
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.learned import learned_facts

FACTS = "memory/rumination/learned-facts.json"
GLAZES = {
    "fact": "Harbour Clay supplies the glazes.",
    "source": "rumination",
    "confidence": 0.6,
    "learned_at": "2031-04-01T09:20:00Z",
    "tags": ["work"],
    "shelf": 4,
}
FERRY = {"fact": "The ferry leaves at 9", "source": "ambient_actions", "origin": "user"}


def rows(home):
    return json.loads(home.read(FACTS))["facts"]


@pytest.fixture(autouse=True)
def admitted(cli, home):
    home.write(FACTS, json.dumps({"facts": [GLAZES, FERRY, "a stray string"]}))
    cli.ok("ambient-actions")


def test_facts_in_the_file_become_outside_nodes_and_keep_their_rows(home):
    assert in_force() == [GLAZES["fact"], FERRY["fact"]]
    assert {(node.origin, node.may_instruct) for node in nodes().values()} == {("external", False)}
    assert (rows(home)[0], rows(home)[2]) == (GLAZES, "a stray string")


def test_a_row_added_later_is_admitted_and_a_deleted_file_is_rebuilt(cli, home):
    home.write(FACTS, json.dumps({"facts": [*rows(home), {"fact": "Clay shrinks"}]}))
    cli.ok("ambient-actions")
    (home.root / FACTS).unlink()
    cli.ok("ambient-actions")
    assert sorted(row["fact"] for row in rows(home)) == in_force()
    assert len(in_force()) == 3


def test_a_fact_whose_node_is_deleted_does_not_come_back(cli, home):
    nodes()["the-ferry-leaves-at-9"].path.unlink()
    assert [fact.text for fact in learned_facts(open_workspace())] == [GLAZES["fact"]]
    cli.ok("ambient-actions")
    assert (in_force(), "ferry" in home.read(FACTS)) == ([GLAZES["fact"]], False)


def test_erasing_a_node_reaches_the_view_at_once(home):
    workspace = open_workspace()
    with changing_vault(workspace) as vault:
        erase_nodes(workspace, vault.plan, ["the-ferry-leaves-at-9"])
    assert "ferry" not in home.read(FACTS)


def test_a_fact_that_the_user_approved_does_not_expire(cli, home):
    cli.ok("vault", "verify", "the-ferry-leaves-at-9")
    home.set_clock("2032-01-01T00:00:00Z")
    cli.ok("ambient-actions")
    assert FERRY["fact"] in in_force()
