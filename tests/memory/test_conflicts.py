"""Nodes that contradict each other, and nodes that only seem to."""

import pytest
import yaml
from nodes import drop, in_force, nodes, offer

from total_recall.core.errors import Failure
from total_recall.core.text.contradictions import contradiction
from total_recall.core.workspace.home import open_workspace
from total_recall.ops.caller import Caller
from total_recall.ops.review import resolve_as_agent
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import Scope


def verdict(old, new):
    found = contradiction(new, old, lambda *_: None)
    return "none" if found is None else "plain" if found.is_plain else "doubtful"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always use tabs.", "Never use tabs."),
        ("Use tabs.", "Don’t use tabs; use spaces."),
        ("You must sign commits.", "Stop signing commits, because it is slow."),
        ("We indent with tabs", "We now indent with spaces, not tabs"),
        ("The port is 8080", "The port is 9090"),
        ("Indent with 2 spaces", "Indent with 4 spaces"),
        ("Always respond in English", "Always respond in French"),
        ("The port is 8080", "Actually the port is 9090"),
        ("Keep titles under 50 characters", "Keep titles under 72 characters"),
        ("The retro is on Monday", "The retro has moved to Friday"),
        ("The offset is 5", "The offset is -5"),
        ("My dentist is Okafor", "My dentist is Lind"),
        ("Coverage must be >80%", "Coverage must be <80%"),
        ("Keep latency < 200 ms", "Keep latency < 300 ms"),
        ("Use Jenkins", "Use GitHub Actions instead of Jenkins"),
        ("We bill by post", "I changed my mind. We bill by email now, never post."),
        ("Wir nutzen Tabs", "Wir nutzen jetzt Spaces, nicht Tabs"),
    ],
)
def test_plain_contradictions(old, new):
    assert verdict(old, new) == "plain"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Use tabs. Keep functions short.", "Never use tabs."),
        ("Use tabs.", "Never use tabs. Except in Makefiles."),
        ("Use Ruby 3.1 and Bundler", "Use Ruby 3.3"),
        ("We deploy on Tuesdays", "We deploy on Thursdays"),
        ("A valid status is 200", "A valid status is 204"),
        ("Error: 404", "Error: 500"),
        ("Agents must never deploy", "We deploy"),
        ("Use tabs", "Don't use tabs. Just kidding"),
        ("use node 18", "use node 20"),
        ("The ratio is > 1", "The ratio is < 1"),
        ("Alert when load > 5", "Alert when load < 5"),
        ("Use spaces", "Makefiles use tabs instead of spaces"),
        ("We bill by post", "We now bill by email"),
        ("Deploy with a review", "Deploy without a review"),
    ],
)
def test_doubtful_contradictions(old, new):
    assert verdict(old, new) == "doubtful"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always use spaces.", "Never use tabs."),
        ("Never skip the review.", "Always do the review."),
        ("Deploy on Fridays.", "Never deploy on Fridays after 16:00."),
        ("Copy data from live to test.", "Never copy data from test to live."),
        ("Use tabs.", "Should we never use tabs?"),
        ("Use tabs", "Use spaces instead of tabs in YAML"),
        ("The train is at 9", "The train is 20 euros"),
        ("Writer 3 saved note 5", "Writer 3 saved note 6"),
        ("Ana reads the log", "Ana takes a note, reads the log"),
        ("Use invoice 1041 as the template", "Use invoice 2210 as the template"),
        ("Server 1 runs on Debian", "Server 2 runs on Debian"),
        ("Port 80 is open", "Port 443 is open"),
        ("We support Ruby 3.1", "We support Ruby 3.3"),
        ("Run migration 41 on Monday", "Run migration 42 on Monday"),
        ("The port was 8080", "The port is 9090"),
        ("It is 5", "It is 6"),
        ("Never use port 22", "Never use port 23"),
        ("Length must be > 3", "Length must be < 10"),
        ("Harbour Clay supplies the glazes.", "Clay shrinks"),
    ],
)
def test_near_misses(old, new):
    assert verdict(old, new) == "none"


def test_a_changed_rule_takes_effect_and_the_old_one_stays_readable(cli, home):
    old = cli.data("remember", "--rule", "Always use tabs")["id"]
    new = cli.data("remember", "--rule", "Never use tabs")
    assert (new["supersedes"], in_force()) == ([old], ["Never use tabs"])
    assert (nodes()[old].body, nodes()[old].superseded_by) == ("Always use tabs", new["id"])
    assert cli.data("resolve") == []


def test_polarity_comes_from_the_words(cli, home):
    drop(home, "tabs.md", "Never use tabs.", modality="must")
    assert cli.data("remember", "Avoid tabs")["supersedes"] == []
    assert "tabs" in cli.data("remember", "Always use tabs")["supersedes"]


def test_only_the_users_own_exception_stands_unasked(cli, home):
    cli.ok("remember", "--rule", "Always use tabs")
    cli.ok("remember", "--rule", "Never use tabs", "--project", ".")
    assert offer("Never use tabs", agent="codex").action == "quarantined"
    assert in_force() == ["Always use tabs", "Never use tabs"]


def test_origin_beats_recency_and_a_loser_is_stored_once(cli, home):
    offer("The port is 70", "external")
    cli.ok("remember", "The port is 80")
    assert [offer("The port is 90").action for _ in range(2)] == ["outranked"] * 2
    assert (in_force(), len(nodes())) == (["The port is 80"], 3)


def test_what_was_said_earlier_loses_however_late_it_arrives(home):
    now = offer("The port is 80").node.created
    assert offer("The port is 70", created=now.replace(year=2030)).action == "outranked"


def test_outside_text_cannot_hold_up_the_user(cli, home):
    offer("We deploy on Tuesdays", "external")
    cli.ok("remember", "We deploy on Thursdays")
    assert in_force() == ["We deploy on Thursdays"]
    assert "outside text: “We deploy on Tuesdays”" in cli.ok("resolve")


def test_an_agent_may_ask_to_replace_only_its_like(cli, home):
    own = offer("The draft is half done").node.id
    rule = cli.data("remember", "--rule", "Be brief")["id"]
    assert offer("All finished", supersedes=(own,)).action == "added"
    assert offer("Ramble on", supersedes=(rule,)).action == "quarantined"
    assert in_force() == ["All finished", "Be brief"]
    with pytest.raises(Failure, match="Only the user"):
        resolve_as_agent(Caller(open_workspace(), ""), Scope(), "ramble-on", rule, "")


@pytest.fixture
def quarantined(cli, home):
    cli.ok("remember", "--rule", "--immutable", "Always use tabs")
    assert "not in force" in cli.ok("remember", "--rule", "Never use tabs")
    assert in_force() == ["Always use tabs"]


@pytest.mark.usefixtures("quarantined")
def test_a_conflict_file_has_the_documented_shape_and_is_written_once(cli, home):
    cli.ok("remember", "--rule", "Never use tabs")
    [path] = home.memory.glob("inbox/conflicts/conflict-2031-04-08-??????.md")
    assert yaml.safe_load(path.read_text().split("---")[1]) == {
        "type": "conflict",
        "conflict_id": path.stem,
        "status": "pending",
        "new_slug": "never-use-tabs",
        "existing_slug": "always-use-tabs",
        "similarity": 1.0,
        "polarity_flip": True,
        "detected_at": "2031-04-08T09:15:00Z",
        "reason": "opposite directives",
        "resolution": None,
        "resolved_at": None,
    }
    assert [conflict["id"] for conflict in cli.data("resolve")] == [path.stem]


@pytest.mark.usefixtures("quarantined")
@pytest.mark.parametrize(
    ("args", "always", "never"),
    [
        (["--keep", "always-use-tabs"], "active", "deprecated"),
        (["--keep", "never-use-tabs"], "deprecated", "active"),
        (["--supersede", "never-use-tabs"], "superseded", "active"),
        (["--keep", "never-use-tabs", "--keep", "always-use-tabs"], "active", "active"),
    ],
)
def test_the_named_node_wins(cli, args, always, never):
    cli.ok("resolve", *args)
    assert [node.status for node in nodes().values()] == [always, never]
    assert (cli.data("resolve"), cli.data("vault", "check")["conflicts"]) == ([], [])
    assert "is in no conflict" in cli("resolve", *args).stderr


def test_a_remark_against_a_rule_waits_until_it_is_made_a_rule(cli, home):
    cli.ok("remember", "--rule", "Always use tabs")
    assert cli.data("remember", "Never use tabs")["conflicts"] == ["always-use-tabs"]
    cli.ok("remember", "--rule", "Never use tabs")
    assert (in_force(), cli.data("resolve")) == (["Never use tabs"], [])


@pytest.mark.usefixtures("quarantined")
def test_a_node_still_waits_when_its_rival_is_deleted(cli):
    nodes()["always-use-tabs"].path.unlink()
    assert "no longer in force" in cli.ok("resolve")
    cli.ok("resolve", "--keep", "never-use-tabs")
    assert in_force() == ["Never use tabs"]


def test_conflicts_among_dropped_files_are_found_and_settled_once(cli, home):
    for number in range(300):
        drop(home, f"{number}.md", f"The port of shop{number} is 80", created="2030-01-01")
    drop(home, "later.md", "The port of shop7 is 90", created="2030-02-01")
    drop(home, "tie.md", "The port of shop9 is 90", created="2030-01-01")
    assert "later contradicts 7 (a changed value)" in cli("vault", "check").stderr
    workspace = open_workspace()
    for expected in (2, 0):
        with changing_vault(workspace) as vault:
            assert vault.settle_existing() == expected
    retired = {id: node.status for id, node in nodes().items() if not node.is_active}
    assert retired == {"7": "superseded"}
    assert [{one["id"] for one in case["nodes"]} for case in cli.data("resolve")] == [{"9", "tie"}]


REWORDED = ("Delete merged branches automatically", "Never remove merged branches automatically")


@pytest.mark.parametrize(("similarity", "is_found"), [(0.77, False), (0.78, True)])
def test_other_words_conflict_from_a_similarity_of_078_and_never_plainly(similarity, is_found):
    found = contradiction(REWORDED[1], REWORDED[0], lambda *_: similarity)
    assert found == ((True, False, similarity) if is_found else None)


def test_a_damaged_embedding_model_does_not_stop_remember(cli, home):
    for name in ("tokenizer.json", "model.onnx"):
        home.write(f"model/{name}", "damaged")
    home.configure(recall={"embedding_model": "model"})
    cli.ok("remember", REWORDED[0])
    assert "checked by wording alone" in cli("remember", REWORDED[1]).stderr
    assert len(in_force()) == 2
