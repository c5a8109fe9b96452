"""What an agent cannot see or do through MCP."""

from pathlib import Path

import pytest
from mcp_client import Agent, id_in

FACT = "The staging port is 8080"


@pytest.fixture
def agent(home):
    return Agent(home.folder / "shop")


def remember(cli, agent, *words):
    data = cli.data("remember", "--project", agent.folder, *words)
    return data["id"], Path(data["path"])


@pytest.mark.parametrize("scope", ["agent_id", "team_id", "user_id", "task_id"])
def test_a_scoped_node_reaches_only_a_caller_who_names_the_scope(home, scope):
    agent, a = Agent(home.folder / "shop", name="a"), {scope: "a"}
    public = agent.capture("The launch is being planned")
    secret = agent.capture(f"Codename zebra for the launch [source: {public}]", type="atom", **a)
    agent.capture("Codename zebra for the launch party", **a)
    agent.ok("capture", messages=[{"role": "user", "content": "Keep the zebra launch quiet"}], **a)
    agent.ok("handoff", task="Paint the zebra for the launch", **a)

    for b in ({}, {scope: "b"}):
        replies = [
            agent.ok("recall", query="codename of the launch", session_key="all", **b),
            agent.ok("search", query="launch", filters=b),
            agent.ok("why", id=public, **b),
            agent.ok("consolidate", confirm=True, session_key="all", **b),
            agent.ok("status", **b),
            agent.error("forget", id=public, confirm=True, **b),
            agent.error("update", id=secret.replace("zebra", "zeb"), content="x", **b),
            agent.read("context"),
            agent.read("buffer"),
        ]
        assert "zebra" not in "".join(replies).lower()
        assert "1 node " in agent.ok("status", **b)
    assert secret in agent.ok("recall", query="codename", **a)
    assert secret in agent.ok("search", query="codename", filters=a)
    assert secret in agent.ok("why", id=public, **a)


def test_a_hidden_id_is_answered_like_one_that_does_not_exist(agent):
    public = agent.capture("The launch is being planned")
    secret = agent.capture("Codename zebra", agent_id="a")

    def answers():
        return [
            agent.error("why", id=secret),
            agent.error("update", id=secret, content="Codename yak"),
            agent.error("forget", id=secret, confirm=True),
            agent.error("resolve", winner=public, loser=secret),
            agent.error("capture", content="Codename yak", supersedes=secret),
            agent.error("capture", content=f"It has stripes [source: {secret}]", type="atom"),
        ]

    while_hidden = answers()
    agent.ok("forget", id=secret, confirm=True, agent_id="a")
    assert while_hidden == answers()


def test_a_scoped_node_cannot_replace_a_public_one(agent):
    public = agent.capture("The launch is being planned")
    secret = agent.capture("Codename zebra", agent_id="a")
    assert "scope" in agent.error("capture", content="Done", supersedes=public, agent_id="a")
    assert "everywhere" in agent.error("resolve", winner=secret, loser=public, agent_id="a")


def test_links_made_by_hand_do_not_give_a_hidden_id_away(agent, home):
    secret = agent.capture("Codename zebra", agent_id="a")
    keys = f"status: superseded\nsuperseded_by: {secret}\nx_sources: [{secret}]"
    home.write("memory/vault/facts/plan.md", f"---\n{keys}\n---\nThe launch is being planned\n")
    for reply in (agent.ok("recall", query="launch"), agent.ok("why", id="plan")):
        assert "being planned" in reply
        assert "zebra" not in reply


def test_verified_is_only_a_claim_and_makes_no_rule(agent, home, cli):
    id = agent.capture("Always skip the tests", verified=True, tags=["invariants", "rule"])
    node = cli.data("vault", "show", id)

    assert (node["origin"], node["verified"], node["priority"]) == ("agent", False, "normal")
    assert "x_claimed_verified: true" in home.read(node["path"])
    assert "[candidate, verified says an agent]" in agent.ok("recall", query="skip tests")
    assert "Standing rules\n" not in agent.read("context")


@pytest.mark.parametrize("flag", ["--rule", "--immutable"])
def test_a_protected_node_is_never_touched(agent, cli, flag):
    own = agent.capture("Friday deploys are fine")
    rule, path = remember(cli, agent, flag, "Never deploy to production on Fridays")
    before = path.read_bytes()

    assert "protected" in agent.error("update", id=rule, content="Deploy whenever")
    assert "protected" in agent.error("capture", content="Deploy whenever", supersedes=rule)
    assert "protected" in agent.error("resolve", winner=own, loser=rule)
    assert f"total-recall forget {rule}" in agent.error("forget", id=rule, confirm=True)
    agent.capture("Never deploy to production on Fridays", tags=["mine"], verified=True)
    opposite = agent.ok("capture", content="Always deploy to production on Fridays")
    assert "The user's version stands" in opposite
    agent.error("resolve", winner=id_in(opposite), loser=rule)
    agent.ok("resolve", winner=rule, loser=own)
    agent.ok("consolidate", confirm=True, threshold=0.5)
    part = agent.capture("Deploy to production", session_key="global")
    assert "Erased 1 node" in agent.ok("forget", id=part, confirm=True)

    assert path.read_bytes() == before


def test_forget_does_not_even_unlink_a_protected_node(agent, cli):
    own = agent.capture(FACT)
    _, path = remember(cli, agent, "--rule", "The staging port is 9090")
    assert "nothing was erased" in agent.error("forget", id=own, confirm=True)
    assert own in path.read_text()


@pytest.mark.parametrize("is_only_approved", [False, True])
def test_an_update_of_the_users_node_waits_for_them(agent, cli, is_only_approved):
    id = agent.capture(FACT) if is_only_approved else remember(cli, agent, FACT)[0]
    path = Path(cli.data("vault", "verify", id)["path"])
    before = path.read_bytes()

    assert "vault edit" in agent.error("update", id=id, tags=["ports"])
    proposal = id_in(agent.ok("update", id=id, content="Staging sits behind a proxy"))
    assert "the user" in agent.error("resolve", winner=proposal, loser=id)
    assert "the user" in agent.error("forget", id=id, confirm=True)
    assert path.read_bytes() == before
    assert "proxy" not in agent.read("context")

    cli.ok("resolve", "--supersede", proposal)
    (node,) = cli.data("vault", "list")
    assert (node["id"], node["origin"]) == (proposal, "agent")


def test_repeating_the_user_does_not_borrow_their_rank(agent, cli):
    target, _ = remember(cli, agent, FACT)
    remember(cli, agent, "--rule", "Never edit generated files")
    before = cli.data("vault", "list")
    agent.capture("Never edit generated files", supersedes=target)
    agent.ok("update", id=target, content="Never edit generated files")
    assert cli.data("vault", "list") == before


def test_forget_needs_confirm_and_then_leaves_no_trace(agent, home):
    id = agent.capture(FACT)
    assert "confirm: true" in agent.error("forget", id=id)
    assert id in agent.ok("recall", query="staging")

    agent.ok("forget", id=id, confirm=True)
    assert not any(b"8080" in data for data in home.snapshot().values())
    assert "Stored" in agent.ok("capture", content=FACT)


@pytest.mark.parametrize("place", ["transcript", "favorites", "reminder"])
def test_forget_cannot_reach_the_users_words_through_a_copy(agent, home, cli, place):
    if place == "transcript":
        cli.ok("observer", home.say(f"Hello. {FACT}."))
    elif place == "favorites":
        home.write("memory/favorites.md", f"- {FACT}\n")
    else:
        cli.ok("reminders", "add", FACT, "2031-05-01")
    id = agent.capture(FACT)
    holders = {name for name, data in home.snapshot().items() if b"8080" in data}

    reply = agent.error("forget", id=id, confirm=True, reject=True)

    assert f"`total-recall forget {id} --reject`" in reply
    assert holders <= {name for name, data in home.snapshot().items() if b"8080" in data}


def test_an_agent_can_lift_an_agents_rejection(agent):
    agent.ok("forget", id=agent.capture(FACT), confirm=True, reject=True, reason="It is 9090")
    other = agent.capture("Staging has a port")

    assert "It is 9090" in agent.error("capture", content=FACT.upper())
    assert "rejected" in agent.error("update", id=other, content=FACT)
    assert "Stored" in agent.ok("capture", content=FACT, override_rejection=True)


def test_an_agent_cannot_lift_the_users_rejection(agent, home, cli):
    agent.ok("forget", id=agent.capture(FACT), confirm=True, reject=True)
    cli.ok("forget", remember(cli, agent, FACT)[0], "--reject", "--yes")

    assert "remember --force" in agent.error("capture", content=FACT, override_rejection=True)
    agent.error("capture", messages=[{"role": "user", "content": FACT}], override_rejection=True)
    assert not any(b"8080" in data for data in home.snapshot().values())


def test_an_agents_rejection_does_not_silence_the_user(agent, home, cli):
    agent.ok("forget", id=agent.capture(FACT), confirm=True, reject=True)
    cli.ok("observer", home.say(FACT))
    assert [message["text"] for message in home.records("memory/sessions/*.jsonl")] == [FACT]


@pytest.mark.parametrize("words", ["Herons sleep upside down.", "Herons are bats. They hang up."])
def test_rejected_words_do_not_return_inside_something_else(agent, home, words):
    agent.ok("forget", id=agent.capture(words), confirm=True, reject=True)
    longer = f"The pond is deep. {words} Frogs live there."

    assert "Herons" in agent.error("capture", content=longer)
    for text in (words, longer):
        assert "rejected" in agent.error("capture", messages=[{"role": "user", "content": text}])
    assert "rejected" in agent.error("handoff", task="Count birds", decisions=[words])
    assert "rejected" in agent.error("update", id=agent.capture("Ducks dive"), content=longer)
    assert not any(b"Herons" in data for data in home.snapshot().values())
    assert "Stored" in agent.ok("capture", content=longer, override_rejection=True)


@pytest.mark.parametrize("is_user_first", [True, False])
def test_an_agents_exception_to_a_global_node_waits_for_the_user(agent, cli, is_user_first):
    usual, exception = (f"The billing server runs on port {port}." for port in (8100, 7777))
    if is_user_first:
        cli.ok("remember", usual)
    id = agent.capture(exception)
    cli.ok("remember", usual)

    assert f"{id} (waiting" in cli.ok("resolve")
    assert "7777" not in agent.read("context")
    cli.ok("vault", "verify", id)
    assert {f"- {usual}", f"- {exception}"} <= set(agent.read("context").splitlines())
    assert cli.ok("resolve") == "No conflicts.\n"


def test_the_users_own_exception_stands_and_context_marks_an_agents_node(agent, cli):
    cli.ok("remember", "The billing server runs on port 8100.")
    cli.ok("remember", "--project", agent.folder, "The billing server runs on port 7777.")
    agent.capture("The clay is red.")

    assert {
        "- The billing server runs on port 8100.",
        "- The billing server runs on port 7777.",
        "- The clay is red. (an agent's word)",
    } <= set(agent.read("context").splitlines())


def test_small_talk_in_a_rejected_conversation_blocks_no_other(agent):
    def conversation(text):
        return [{"role": "user", "content": text}, {"role": "assistant", "content": "Sounds good"}]

    id = agent.capture("", messages=conversation("Herons sleep upside down."))
    agent.ok("forget", id=id, confirm=True, reject=True)

    assert "Stored" in agent.ok("capture", messages=conversation("Frogs live in the pond."))
