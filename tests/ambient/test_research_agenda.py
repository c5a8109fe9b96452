import json

import pytest
from fake_web import AGENDA, TOPIC, query

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import open_workspace
from total_recall.store.topics import add_topic

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def topics(cli):
    return [item["topic"] for item in cli.data("research", "list")]


def test_while_it_is_off_a_topic_waits_and_nothing_is_sent_or_scheduled(cli, home, net):
    home.configure(research={"enabled": False})
    assert "research.enabled" in cli.ok("research", "add", "tidal", "turbines")
    assert "Research is off" in cli.ok("research")
    assert "research" not in cli.data("tick", "--dry-run")["started"]
    assert (topics(cli), net.requests) == ([TOPIC], [])
    assert cli.data("status")["stages"]["research"]["backlog"] == {"topics": 1}
    home.configure(research={"enabled": True})
    assert "research" in cli.data("tick", "--dry-run")["started"]


def test_an_idle_run_and_a_dry_run_send_nothing(cli, home, net):
    assert cli.ok("research") == "No topic is waiting.\n"
    id = cli.data("research", "add", TOPIC)["id"]
    before = home.snapshot()
    assert "ask Wikipedia" in cli.ok("research", "--dry-run")
    cli.ok("research", "--dry-run", "add", "wave power")
    cli.ok("research", "drop", id, "--dry-run")
    assert (home.snapshot(), net.requests) == (before, [])


def test_the_highest_priority_goes_first_and_a_paused_topic_waits(cli, home, net):
    net.use("wikipedia", topics_per_run=1)
    home.write(AGENDA, '{"topic": "ice", "priority": "high", "status": "paused"}\n')
    for topic, priority in [("kelp", "low"), ("waves", "normal"), ("tides", "HIGH")]:
        cli.ok("research", "add", topic, "--priority", priority)
    assert topics(cli) == ["tides", "waves", "kelp", "ice"]
    for _ in range(4):
        net.run()
    asked = [query(request).get("srsearch") for request in net.wikipedia.requests]
    assert list(filter(None, asked)) == ["tides", "waves", "kelp"]


def test_a_topic_is_on_the_agenda_once(cli, home):
    first = cli.data("research", "add", "C++ modul\u00e9s?", "--notes", "for the build")
    again = cli.data("research", "add", "c++  Module\u0301s", "--priority", "high")
    assert (again["id"], again["priority"], again["notes"]) == (
        first["id"],
        "high",
        "for the build",
    )
    assert cli.data("research", "add", "c++ modul\u00e9s")["priority"] == "high"
    cli.ok("research", "add", "C", "modules")
    assert cli.data("research", "show", "C", "modules")["priority"] == "normal"
    cli.ok("research", "drop", first["id"])
    assert topics(cli) == ["C modules"]


def test_lines_typed_by_hand_are_read_and_kept(cli, home, net):
    lines = [json.dumps({"Topic": TOPIC, "Priority": " Medium", "Status": "Pending", "mine": 1})]
    lines += ["ask Ana first", '{"topic": "kelp", "priority": "soon"}']
    (home.root / AGENDA).write_text("\r\n".join(lines), encoding="utf-16")
    result = net.run()
    assert "line 2" in result.stderr
    assert "line 3: priority is 'soon'" in result.stderr
    first, *rest = (home.root / AGENDA).read_text("utf-16").splitlines()
    assert (json.loads(first)["mine"], rest) == (1, lines[1:])
    assert cli.data("research", "show", TOPIC)["status"] == "done"


def test_a_line_that_is_copied_and_reworded_is_a_topic_of_its_own(cli, home):
    cli.ok("research", "add", TOPIC)
    home.write(AGENDA, home.read(AGENDA) + home.read(AGENDA).replace("tidal", "wind"))
    cli.ok("research", "drop", TOPIC)
    assert topics(cli) == ["wind turbines"]


def test_secrets_and_notes_never_leave(cli, home, net, model):
    model.script({"claims": []})
    home.write(AGENDA, json.dumps({"topic": f"turbines <private>at Ana's</private> {SECRET}"}))
    net.look_up(f"tidal turbines {SECRET}", "--notes", "for Project Heron")
    sent = repr([*net.requests, *model.requests])
    assert len(model.requests) == 2
    assert [word for word in (SECRET, "Heron", "Ana") if word in sent] == []
    assert SECRET not in home.read(AGENDA).splitlines()[1]


def test_bad_values_are_named(cli, home):
    workspace = open_workspace()
    for wrong in (
        {"topic": " ?! "},
        {"topic": "x " * 200},
        {"priority": "1"},
        {"notes": "x " * 2000},
    ):
        with pytest.raises(BadUsage, match=f"^{next(iter(wrong))} "):
            add_topic(workspace, **{"topic": TOPIC, "priority": None} | wrong)
    assert cli("research", "drop", "r-0").exit_code == 2
    assert cli("research", "--retry", "list").exit_code == 2
    assert not home.read(AGENDA)


def test_forget_reaches_the_agenda_and_the_result(cli, home, net):
    net.look_up()
    cli.ok("research", "add", "cost of tidal turbines")
    cli.ok("forget", "--query", "turbines", "--yes")
    assert [name for name, data in home.snapshot().items() if b"turbine" in data.lower()] == []
    assert topics(cli) == []


def test_a_topic_that_is_dropped_during_its_search_leaves_no_result(cli, home, net):
    net.use("searxng")
    links = {"results": [{"url": net.site.url}]}
    net.searxng.script(lambda _: home.write(AGENDA, "") and links)
    cli.ok("research", "add", TOPIC)
    assert net.run().exit_code == 0
    assert (len(net.site.requests), cli.data("vault", "list"), topics(cli)) == (1, [], [])
