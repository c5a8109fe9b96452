import json

import pytest
from mcp_client import Agent

QUERY = "why does save_order retry the payment?"


@pytest.fixture
def shop(home, cli, monkeypatch):
    shop = home.folder / "shop"
    (shop / ".git").mkdir(parents=True)
    monkeypatch.chdir(shop)
    (shop / "orders.py").write_text("def save_order(order):\n    pass\n\ndef retry():\n    pass\n")
    (shop / "tax.py").write_text("class Rates:\n    pass\n")
    (shop / "payments.md").write_text("# Payments\nWe retry a payment before we save the order.")
    (shop / "office.md").write_text("# Office\nOrder the coffee on Mondays.")
    cli.ok("code", "index", ".")
    cli.ok("wiki", "ingest", ".")
    cli.ok("remember", "A payment is retried twice.")
    return shop


def related(cli, *options):
    return json.loads(cli.ok("recall", QUERY, "--json", *options)).get("related", [])


def test_recall_names_the_symbols_and_pages_that_match(shop, cli):
    text = cli.ok("recall", QUERY)
    assert text.index("twice") < text.index("orders.py:1") < text.index("payments.md")
    assert [one.get("name") or one["title"] for one in related(cli)] == ["save_order", "Payments"]
    assert [hit["kind"] for hit in cli.data("recall", QUERY)] == ["node"]
    assert json.loads(cli.ok("recall", "--batch", input=QUERY))["related"] == related(cli)


def test_they_keep_to_the_project_the_filters_and_the_budget(shop, cli, home):
    assert related(cli, "--project", home.folder) == related(cli, "--kind", "node") == []
    assert len(related(cli, "--project", home.folder, "--all-projects")) == 2
    assert len(related(cli, "--budget", 70)) == 1


def test_the_next_session_gets_them_with_the_handoff(shop, cli):
    agent = Agent(shop)
    assert "def save_order(order)" in agent.ok("recall", query=QUERY)
    agent.ok("handoff", task="Retry the payment", progress="Read save_order", files=["tax.py"])
    context = cli.ok("context")
    for pointer in ("save_order (orders.py:1)", "Rates (tax.py:1)", "payments.md"):
        assert pointer in context
    assert "office" not in context
