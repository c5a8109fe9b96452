import json

from recall_helpers import archive, recall

RULE = "Never deploy on Fridays."


def test_a_node_leads_through_its_note_to_the_message_and_its_neighbours(cli, home):
    archive(cli, home, "Morning!", timestamp="2031-04-07T23:59:00Z", session="s")
    archive(cli, home, "Unrelated.", session="other")
    archive(cli, home, RULE, {"role": "assistant", "content": "Understood."}, "Bye.", session="s")
    (note,) = recall(cli, "deploy", "--kind", "observation")
    home.write(
        "memory/vault/facts/fridays.md", f"---\nx_sources: [{note['id']}, m-lost]\n---\n{RULE}"
    )
    cited, lost = cli.data("why", "Fridays.md")["evidence"]
    (message,) = cited["evidence"]
    turns = [turn["text"] for turn in (*message["before"], message, *message["after"])]
    assert (turns, lost["kind"]) == (["Morning!", RULE, "Understood."], "missing")
    shown = cli.ok("why", note["id"], "--turns", 2)
    assert (
        f"the user: Morning!\n    > {RULE}\n      Assistant: Understood.\n      the user: Bye."
        in shown
    )
    assert [each["id"] for each in cli.data("why", message["id"], "--turns", 0)["cited_by"]] == [
        note["id"]
    ]


def test_an_insight_leads_to_its_events_even_after_pruning(cli, home):
    cli.ok("emit", input=json.dumps({"id": "e-1", "type": "mail", "title": "Rent is due"}))
    home.write(
        "memory/events/cited.jsonl", json.dumps({"id": "e-0", "title": "Lease signed"}) + "\n"
    )
    insight = {"id": "i-1", "content": "Pay the rent", "sources": ["e-0", "e-1"]}
    home.write("memory/rumination/2031-04-08.jsonl", json.dumps({"rumination_notes": [insight]}))
    assert [event["text"] for event in cli.data("why", "i-1")["evidence"]] == [
        "Lease signed",
        "Rent is due",
    ]
    assert "outside text: “Rent is due”" in cli.ok("why", "i-1")
    assert cli.data("why", "e-1")["cited_by"][0]["id"] == "i-1"


def test_merges_and_replacements_lead_both_ways(cli, home):
    tags = {"o-1": "dc:merged_into=o-2", "o-2": "dc:replaced_by=o-3", "o-3": "dc:sources=o-3"}
    lines = [f"- 🟡 Note {id} <!-- dc:id={id} {tag} -->\n" for id, tag in tags.items()]
    home.write("memory/archive/observations/2031-01-05.md", "".join(lines))
    assert [note["id"] for note in cli.data("why", "o-1")["successors"]] == ["o-2", "o-3"]
    (replaced,) = cli.data("why", "o-3")["predecessors"]
    assert (replaced["id"], replaced["predecessors"][0]["id"]) == ("o-2", "o-1")
    assert "[merged into o-2]" in cli.ok("why", "o-3")


def test_an_unknown_id_is_a_usage_error(cli, home):
    result = cli("why", "o-nothing")
    assert (result.exit_code, "nothing has the id" in result.stderr) == (2, True)
