import json
import random
import shutil

import pytest
from machines import Machine, git
from notes import archived, note, write_notes

from total_recall.core.workspace.home import open_workspace
from total_recall.ops.forget import forget
from total_recall.store.erase.reach import Request

SECRET = "My locker code at the Zanzibar gym is 4412."
DAILY = "memory/2031-04-08.md"


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def pair(tmp_path, remote):
    machines = Machine(tmp_path / "desk"), Machine(tmp_path / "laptop")
    for machine in machines:
        machine("sync", "--remote", remote)
    return machines


def settle(desk, laptop):
    for machine in (desk, laptop, desk):
        machine("sync")
    assert desk.exported() == laptop.exported()


def add(machine, line):
    machine.write(DAILY, f"{machine.read(DAILY)}{line}\n")


def test_without_a_remote_there_is_nothing_to_do(cli, home):
    assert "not set up" in cli.ok("sync")


def test_two_machines_that_both_wrote_converge(pair, remote):
    desk, laptop = pair
    desk.write(DAILY, "- Fire the kiln.\n- Sweep up.\n")
    settle(*pair)
    desk.write(DAILY, "- Fire the kiln.\n- Call Ana. <private>Plum</private>\n")
    add(laptop, "- Buy clay.")
    desk.tell("We decided to use Postgres for billing.")
    laptop.tell("We decided to fire on Mondays.")
    desk.remember("The standup is at 9:00.")
    desk.set_clock("2031-04-08T10:00:00Z")
    laptop.remember("The standup is at 10:00.")
    desk("sync")
    settle(laptop, desk)
    assert sorted(laptop.read(DAILY).splitlines()) == [
        "- Buy clay.",
        "- Call Ana. ",
        "- Fire the kiln.",
    ]
    assert "Plum" in desk.read(DAILY)
    assert all(word in desk.observations.read_text() for word in ("Postgres", "Mondays"))
    assert desk.in_force() == ["The standup is at 10:00."]
    head = git(remote, "rev-parse", "total-recall")
    settle(*pair)
    assert git(remote, "rev-parse", "total-recall") == head


def test_consolidation_does_not_come_back_undone(pair):
    desk, laptop = pair
    write_notes(desk, note("The van was late.", "event", 2), note("Never skip tests.", "rule"))
    settle(*pair)
    desk.set_clock("2031-08-08T09:15:00Z")
    desk("dream")
    laptop.tell("We decided to fire on Mondays.")
    settle(laptop, desk)
    assert archived(laptop).count("The van was late.") == 1
    assert "The van was late." not in laptop.observations.read_text()


def test_a_node_edited_on_both_keeps_both_versions(pair):
    desk, laptop = pair
    id = desk.remember("The kiln holds forty mugs.")
    settle(*pair)
    desk.reword(id, "forty mugs.", "sixty cups.")
    laptop.reword(id, "forty mugs.", "nine bowls.")
    settle(*pair)
    by_status = {node.status: node for node in desk.nodes().values()}
    assert {node.body[-11:] for node in by_status.values()} == {"sixty cups.", "nine bowls."}
    desk("resolve", "--keep", by_status["draft"].id)
    settle(*pair)
    assert laptop.in_force() == [by_status["draft"].body]
    assert laptop("resolve") == "No conflicts.\n"


@pytest.mark.parametrize("way", ["query", "observation", "node"])
def test_a_forget_travels_and_leaves_the_words_nowhere(pair, remote, way):
    desk, laptop = pair
    write_notes(desk, note("The van was late.", "event", 2, "2030-01-01"), day="2030-01-01")
    desk.tell(SECRET, "Invoices go out on Fridays.")
    desk.remember(SECRET)
    add(desk, f"- {SECRET}\n- Buy clay.")
    settle(*pair)
    laptop("dream")
    add(laptop, "- Call Ana.")
    laptop("sync")
    assert "the clone" in laptop.holders("zanzibar")
    assert any("undo" in name for name in laptop.holders("zanzibar"))
    target = "--query=Zanzibar" if way == "query" else desk.found("zanzibar", way)[0]["id"]
    desk("forget", target, "--yes")
    assert desk.holders("zanzibar") == []
    for machine in (desk, laptop, desk, laptop):
        machine("sync")
        assert machine.holders("zanzibar") == []
    assert desk.exported() == laptop.exported()
    assert desk.read(DAILY) == "- Buy clay.\n- Call Ana.\n"
    assert "Zanzibar" in git(remote, "log", "-p", "total-recall")
    assert "zanzibar" not in git(remote, "grep", "", "total-recall").lower()


def test_a_forget_reaches_into_a_message_from_a_node_that_never_travelled(pair):
    desk, laptop = pair
    desk.tell(f"Invoices go out on Fridays. By the way, {SECRET} Thanks for the help.")
    settle(*pair)
    desk("forget", desk.remember(SECRET), "--yes")
    settle(*pair)
    assert laptop.holders("zanzibar") == []
    assert "Invoices go out on Fridays" in laptop.records("memory/sessions/*.jsonl")[0]["text"]


def test_what_is_said_again_after_a_forget_stays(pair):
    desk, laptop = pair
    id = desk.remember(SECRET)
    settle(*pair)
    desk("forget", id, "--yes")
    desk.remember(SECRET)
    settle(*pair)
    assert laptop.in_force() == [SECRET]


def test_a_push_race_is_retried(pair, remote):
    desk, laptop = pair
    desk.remember("The kiln holds forty mugs.")
    desk("sync")
    first = git(remote, "rev-parse", "total-recall").strip()
    desk.remember("Invoices go out on Fridays.")
    desk("sync")
    second = git(remote, "rev-parse", "total-recall").strip()
    # The desk's second push lands only while the laptop's is under way.
    git(remote, "update-ref", "refs/heads/total-recall", first)
    hook = remote / "hooks/pre-receive"
    hook.write_text(
        f'#!/bin/sh\nrm "$0"\nenv -i PATH="$PATH" git update-ref refs/heads/total-recall {second}\n'
    )
    hook.chmod(0o755)
    laptop.remember("Glaze is in the shed.")
    laptop("sync")
    assert not hook.exists()
    assert len(laptop.in_force()) == 3
    settle(*pair)


def test_an_unreachable_or_emptied_remote_loses_nothing(pair, remote):
    desk, laptop = pair
    desk.remember("The kiln holds forty mugs.")
    settle(*pair)
    shutil.rmtree(remote)
    laptop.remember("Glaze is in the shed.")
    result = laptop.run("sync")
    assert (result.exit_code, "Nothing is lost" in result.stderr) == (1, True)
    git(remote.parent, "init", "--bare", remote)
    settle(*pair)
    assert len(desk.in_force()) == 2


def test_a_deleted_node_goes_everywhere_but_a_broken_one_does_not(pair):
    desk, laptop = pair
    id = desk.remember("The kiln holds forty mugs.")
    settle(*pair)
    path = desk.nodes()[id].path
    desk.reword(id, "status: active", "status: [")
    desk("sync")
    laptop("sync")
    assert id in laptop.nodes()
    assert "status: [" in path.read_text()
    path.write_text(laptop.nodes()[id].path.read_text())
    desk("sync")
    path.unlink()
    settle(*pair)
    assert laptop.nodes() == {}


def test_a_dry_run_changes_nothing_here_or_there(pair, remote):
    desk, laptop = pair
    desk.remember("The kiln holds forty mugs.")
    desk("sync")
    laptop.remember("Glaze is in the shed.")
    before = laptop.snapshot(), git(remote, "show-ref")
    assert "Would receive 1 node, and send 1 node." in laptop("sync", "--dry-run")
    assert (laptop.snapshot(), git(remote, "show-ref")) == before


def test_an_address_with_a_password_is_refused(cli, home):
    result = cli("sync", "--remote", "https://petra:hunter2hunter2@127.0.0.1:1/memory.git")
    assert result.exit_code == 2
    assert not any(b"hunter2" in data for data in home.snapshot().values())


def test_any_interleaving_converges(pair):
    dice = random.Random(1)
    kept, forgotten = [], []
    for step in range(30):
        machine, word = dice.choice(pair), f"w{step}x{dice.randrange(10**6)}y"
        action = dice.choice(["remember", "tell", "add", "forget", "sync", "sync", "dream"])
        known = [one for one in kept if machine.holders(one)] if action == "forget" else []
        if action in ("sync", "dream"):
            machine(action)
        elif known:
            forgotten.append(kept.pop(kept.index(dice.choice(known))))
            machine("forget", "--query", forgotten[-1], "--yes")
        elif action != "forget":
            kept.append(word)
            text = f"We decided to call crate {word} by that name."
            {"remember": machine.remember, "tell": machine.tell}.get(
                action, lambda line, machine=machine: add(machine, f"- {line}")
            )(text)
    settle(*pair)
    everything = json.dumps(pair[0].exported())
    assert [word for word in kept if word not in everything] == []
    assert [
        (word, found) for word in forgotten for one in pair if (found := one.holders(word))
    ] == []


def disputed(desk, laptop):
    """The ids of the node in force and of the one that waits."""
    id = desk.remember("The kiln holds forty cups.")
    settle(desk, laptop)
    desk.reword(id, "forty cups", "sixty cups")
    laptop.reword(id, "forty cups", "nine bowls")
    settle(desk, laptop)
    return sorted(desk.nodes(), key=lambda id: desk.nodes()[id].status)


@pytest.mark.parametrize(
    ("here", "there", "order"),
    [("--keep", "--keep", 1), ("--supersede", "--supersede", -1), ("--keep", "--supersede", -1)],
)
def test_opposite_decisions_reopen_the_conflict(pair, here, there, order):
    desk, laptop = pair
    one, other = disputed(*pair)[::order]
    desk("resolve", here, one)
    laptop("resolve", there, other)
    settle(*pair)
    assert sorted(node.status for node in desk.nodes().values()) == ["active", "draft"]
    assert not any(node.superseded_by or node.supersedes for node in desk.nodes().values())
    assert "settled differently" in desk("resolve")
    desk("resolve", "--keep", one)
    settle(*pair)
    assert laptop.in_force() == [desk.nodes()[one].body]
    assert laptop("resolve") == "No conflicts.\n"


def test_an_export_from_before_a_decision_leaves_its_winner_in_force(pair, tmp_path):
    desk, _ = pair
    _, waiting = disputed(*pair)
    desk("export", tmp_path / "before.jsonl")
    desk("resolve", "--keep", waiting)
    desk("import", tmp_path / "before.jsonl")
    assert desk.in_force() == [desk.nodes()[waiting].body]


def test_research_topics_travel_and_so_does_their_end(pair, tmp_path):
    desk, laptop = pair
    for topic in ("Glaze chemistry", "Kiln repair", "Gyms in Zanzibar"):
        desk("research", "add", topic)
    settle(*pair)
    desk("export", tmp_path / "old.jsonl")
    laptop("research", "drop", "Kiln repair")
    laptop("forget", "--query", "zanzibar", "--yes")
    desk("research", "add", "Glaze chemistry", "--priority", "high")
    settle(*pair)
    [topic] = laptop.data("research", "list")
    assert (topic["topic"], topic["priority"]) == ("Glaze chemistry", "high")
    desk("import", tmp_path / "old.jsonl")
    assert desk.holders("zanzibar") == laptop.holders("zanzibar") == []


def test_what_was_kept_from_a_forget_is_kept_on_the_other_machine_too(pair):
    desk, laptop = pair
    desk.tell("We chose Postgres for billing.")
    settle(desk, laptop)
    message, made = (desk.found("Postgres", kind)[0]["id"] for kind in ("message", "observation"))
    forget(open_workspace(desk.root), Request([message]), reject=None, confirm=None, kept={made})
    settle(desk, laptop)
    assert laptop.found("Postgres", "message") == []
    assert [one["id"] for one in laptop.found("Postgres", "observation")] == [made]
