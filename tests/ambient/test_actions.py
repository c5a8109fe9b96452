import json

import pytest
from ambient_home import REMINDERS, add_webhook, alerts, append, at, buffer, entries, note, think
from loopback import DOWN

from total_recall.core.workspace.home import open_workspace
from total_recall.store.events.actions import waiting_drafts
from total_recall.store.vault.learned import learned_facts

FACTS = "memory/rumination/learned-facts.json"
LOG = "memory/rumination/ambient-actions-log.jsonl"


def action(kind, content, index=0, **fields):
    return {"insight_index": index, "action": kind, "content": content} | fields


def propose(model, *actions):
    model.script({"actions": list(actions)})


def kinds(cli):
    return [done["action_type"] for done in cli.data("ambient-actions")["actions"]]


def test_all_five_actions_happen_once(cli, home, model, serve):
    webhook = add_webhook(home, serve)
    think(home, note("The kiln comes at noon", 0.9, expires=at(3)))
    propose(
        model,
        action("ask", "Who is home?"),
        action("learn", "Harbour Clay sells kilns"),
        action("draft", "Dear Cleo,\n\nplease come later."),
        action("notify", "Be home by noon"),
        action("remind", "Check the kiln", trigger_at="tomorrow 9:00"),
        action("no_action", ""),
        action("ask", "Invented", index=7),
    )
    assert kinds(cli) == ["ask", "learn", "draft", "notify", "remind"]
    assert (alerts(webhook), buffer(home)) == ([], "")  # no stage runs another
    assert (kinds(cli), len(model.requests)) == ([], 1)
    cli.ok("emergency-surface")
    cli.ok("preconscious-select")
    assert alerts(webhook) == ["Be home by noon"]
    assert entries(home) == ["The kiln comes at noon", "Who is home?"]
    assert learned_facts(open_workspace()) == [("Harbour Clay sells kilns", "external")]
    [draft] = waiting_drafts(open_workspace())
    assert (draft.title, draft.origin) == ("The kiln comes at noon", "external")
    assert draft.path.read_text().endswith("---\n\nDear Cleo,\n\nplease come later.\n")
    home.set_clock(at(24))
    cli.ok("preconscious-select")
    assert entries(home) == ["Check the kiln"]


@pytest.mark.parametrize(
    ("kind", "importance", "allowed"),
    [
        ("ask", 0.5, 3),
        ("learn", 0.7, 5),
        ("learn", 0.69, 0),
        ("draft", 0.75, 2),
        ("draft", 0.74, 0),
        ("remind", 0.5, 3),
    ],
)
def test_the_limits_hold_and_similar_items_stay_apart(cli, home, model, kind, importance, allowed):
    think(home, note("Ferry", importance))
    texts = [f"Pay the ferry deposit for trip {number}" for number in range(6)]
    propose(model, *(action(kind, text, trigger_at=at(5)) for text in texts))
    assert kinds(cli) == [kind] * allowed
    assert len(waiting_drafts(open_workspace())) == (allowed if kind == "draft" else 0)
    assert sum(record["stage"] == "skip" for record in home.records(LOG)) == 6 - allowed


def test_repeats_and_reminders_without_a_time_are_refused(cli, home, model):
    think(home, note("Ferry", 0.8))
    twice = [action("learn", "Ferries run daily"), action("remind", "Pay", trigger_at=at(5))]
    propose(model, *twice, *twice, action("remind", "Pack", trigger_at="soonish"))
    assert kinds(cli) == ["learn", "remind"]


@pytest.mark.parametrize(
    ("fields", "hours"),
    [
        ({"importance": 0.8, "expires": at(1)}, 0),
        ({"importance": 0.9, "expires": at(9)}, 0),
        ({"importance": 0.9, "expires": at(1), "routine": True}, 0),
        ({"importance": 0.9, "expires": at(15)}, 14),
    ],
)
def test_a_notice_that_may_not_go_out_becomes_a_question(cli, home, model, serve, fields, hours):
    webhook = add_webhook(home, serve)
    think(home, note("Ferry") | fields)
    home.set_clock(at(hours))
    propose(model, action("notify", "Run!"))
    assert kinds(cli) == ["ask"]
    cli.ok("preconscious-select")
    assert "**[urgent]** ⚠️ Run!" in buffer(home)
    assert webhook.requests == []


def test_the_count_of_notices_starts_again_each_day(cli, home, model, serve):
    add_webhook(home, serve, max_alerts_per_day=9)
    for day in (0, 24):
        home.set_clock(at(day))
        notes = (note(f"Leak {n}", 0.9, expires=at(day + 1)) for n in range(3))
        think(home, *notes, time=at(day))
        propose(model, *(action("notify", f"Leak {n} at {day}", n) for n in range(3)))
        assert kinds(cli) == ["notify", "notify", "ask"]


@pytest.mark.parametrize("has_model", [False, True])
def test_reminders_fire_with_no_model_or_a_broken_one(cli, home, request, has_model):
    if has_model:
        request.getfixturevalue("model").script(DOWN)
        think(home, note("Ferry"))
    append(home, REMINDERS, {"reminder": "Pay", "trigger_at": "in 2 hours", "created_at": at(-3)})
    assert cli("ambient-actions", "--live-actions").exit_code == has_model
    cli.ok("preconscious-select")
    assert "Pay" in entries(home)


def test_unusable_replies_set_insights_aside(cli, home, model):
    think(home, note("Ferry"))
    propose(model, action("buy", "a boat"))
    assert [cli("ambient-actions").exit_code for _ in range(4)] == [1, 1, 1, 0]
    propose(model, action("ask", "Which day?"))
    assert "ask: Which day?" in cli.ok("ambient-actions", "--retry")


def test_the_shell_versions_dry_run_flag_changes_nothing(cli, home, model):
    think(home, note("Ferry"))
    propose(model, action("ask", "Which day?"))
    assert "ask: Which day?" in cli.ok("ambient-actions", "--dry-run-actions")
    assert (home.read(REMINDERS), home.read(LOG)) == ("", "")


def test_what_the_shell_version_acted_on_is_left_alone(cli, home, model):
    think(home, note("Ferry"), time=at(-1))
    append(home, LOG, {"timestamp": at(-0.9), "stage": "classification_complete"})
    assert (kinds(cli), model.requests) == ([], [])


def test_only_our_own_facts_are_pruned(cli, home, model):
    home.set_variables(AIE_LEARNED_FACTS_MAX=3)
    facts = [
        {"fact": text, "source": source, "learned_at": at(days=-age)}
        for text, source, age in [
            ("theirs", "user", 400),
            ("expired", "ambient_actions", 31),
            ("surplus", "ambient_actions", 9),
            ("kept", "ambient_actions", 2),
        ]
    ]
    home.write(FACTS, json.dumps({"facts": facts, "version": 2}))
    think(home, note("Ferry", 0.8))
    propose(model, action("learn", "new"))
    cli.ok("ambient-actions")
    assert [fact.text for fact in learned_facts(open_workspace())] == ["new", "kept", "theirs"]
    assert json.loads(home.read(FACTS))["version"] == 2
    assert "surplus" in home.read(LOG)
    home.set_clock(at(days=31))
    cli.ok("ambient-actions")
    assert [fact["fact"] for fact in json.loads(home.read(FACTS))["facts"]] == ["theirs"]


def test_a_damaged_facts_file_is_named_and_kept(cli, home):
    home.write(FACTS, '{"facts": [')
    result = cli("ambient-actions")
    assert (result.exit_code, home.read(FACTS)) == (1, '{"facts": [')
    assert "learned-facts.json is not a JSON object" in result.stderr
