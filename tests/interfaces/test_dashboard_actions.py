"""What the pages' forms do."""

import pytest
from dashboard_client import Page, fill, store, talk

from total_recall.core.workspace.home import open_workspace
from total_recall.store.proposals import pending_files

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def visit(web):
    client = web.browser()
    return lambda address: Page.open(client, address)


def test_a_node_is_edited_without_secrets_and_keeps_its_other_keys(home, cli, visit):
    path = home.write("memory/vault/facts/mail.md", "---\ntitle: Post\nmine: 1\n---\nOn Fridays.\n")
    form = visit("/memory").follow("Fridays").follow("Edit")
    page = form.press("Save", text=f"On Mondays.\r\nWith {SECRET}", title="Invoices")
    assert "Saved. The text held what looks like a secret" in page.text
    assert "mine: 1" in path.read_text()
    assert cli.data("recall", "Mondays")[0]["text"] == "Invoices\n\nOn Mondays.\nWith [redacted]"
    assert "Saved." not in visit(page.address).text


def test_an_edit_that_contradicts_a_rule_waits_for_review(cli, visit):
    cli.ok("remember", "Always use tabs for indentation.", "--rule")
    cli.ok("remember", "Chains wear out.")
    form = visit("/memory").follow("Chains").follow("Edit")
    assert "contradicts" in form.press("Save", text="Never use tabs for indentation.").text
    assert len(cli.data("resolve")) == 1


def test_editing_a_note_changes_only_its_words(home, visit):
    for line in (
        "- 🟡 09:00 {} <!-- dc:type=fact dc:id=o-0123456789ab dc:origin=external dc:mine=1 -->",
        "- 🟡 09:00 {}",
        "- Parent\r\n  - {}",
        "{}",
    ):
        file = f"Date: 2031-04-07\r\n{line}\r\n- Another\r\n"
        home.observations.write_bytes(file.format("Bells cost 9").encode())
        home.write("memory/state/seen-notes.txt", "")  # or the last round's note is archived
        form = visit("/memory").follow("Bells").follow("Edit")
        page = form.press("Save", text="Bells cost\r\n12 <!-- dc:origin=user -->")
        saved = "Bells cost 12 <!- dc:origin=user ->"
        assert home.observations.read_bytes() == file.format(saved).encode()
        assert page.texts("//article//p[contains(@class, 'text')]") == [saved]


@pytest.mark.parametrize("file", ["memory/vault/facts/bells.md", "memory/observations.md"])
def test_an_edit_never_overwrites_a_change_made_meanwhile(home, visit, file):
    tags = " <!-- dc:id=o-0123456789ab -->" if "observations" in file else ""
    path = home.write(file, f"Bells cost 9{tags}\n")
    form = visit("/memory").follow("Bells").follow("Edit")
    path.write_text(f"Bells cost 10{tags}\n")
    refused = form.press("Save", text="Bells cost 12")
    assert refused.status == 409
    assert "Bells cost 10" in path.read_text()
    assert "It now says" in refused.text
    assert "Bells cost 10" in refused.text
    assert refused.texts("//textarea") == ["Bells cost 12"]
    assert refused.press("Save").status == 200
    assert "Bells cost 12" in path.read_text()
    path.unlink()
    assert form.press("Save", text="Bells cost 13").texts("//textarea") == ["Bells cost 13"]
    assert not path.exists()


def test_a_refused_edit_keeps_the_file_and_what_was_typed(home, visit):
    for file, written, typed, reason in (
        ("vault/facts/a.md", "Bells ring", "<private>all</private>", "Text is empty"),
        ("vault/facts/a.md", "Bells ring", "x" * 100_001, "the limit is 100,000"),
        ("vault/facts/a.md", "Bells ring <private>at six</private>", "Bells", "would drop"),
        ("observations.md", "- Bells ring <private>at six</private>", "Bells", "would drop"),
        ("observations.md", "- Bells ring", "x" * 2001, "a note holds 2,000"),
        ("observations.md", "Bells ring", "# Bells", "a heading"),
    ):
        path = home.write(f"memory/{file}", f"{written}\n")
        refused = visit("/memory").follow("Bells").follow("Edit").press("Save", text=typed)
        assert refused.status in (400, 409)
        assert reason in refused.text
        assert refused.texts("//textarea") == [typed]
        assert path.read_text() == f"{written}\n"
        path.unlink()


def test_verify_approves_only_the_words_that_were_shown(home, cli, visit):
    node = store("Chains wear out.", "external")
    page = visit("/memory").follow("Chains")
    node.path.write_text(node.path.read_text().replace("wear out", "last for ever"))
    assert page.press("Verify").status == 409
    assert not cli.data("vault", "show", node.id)["verified"]
    page = visit("/memory").follow("Chains").press("Verify")
    assert cli.data("vault", "show", node.id)["verified"]
    assert "In force, verified" in page.text
    assert "Outside text" in page.text
    assert "Verify" not in page.texts("//button")


def test_a_verified_note_becomes_a_node_that_cites_its_conversation(home, cli, visit):
    talk(home, cli, "We chose Postgres for billing.", cwd="/work/shop")
    note = visit("/memory").follow("Postgres")
    assert note.press("Verify").cited == ["We chose Postgres for billing."]
    [node] = cli.data("vault", "list")
    assert (node["text"], node["project"]) == ("We chose Postgres for billing.", "/work/shop")
    assert "Verify" not in visit(note.address).texts("//button")


def test_forget_shows_what_will_go_and_erases_no_more_than_that(home, cli, visit):
    talk(home, cli, "We chose Postgres for billing. The van is blue and needs a wash.")
    question = visit("/memory").follow("Postgres").follow("Forget")
    assert "Afterwards: [forgotten] The van is blue" in question.text
    cli.ok("remember", "We chose Postgres for billing.")
    again = question.press("Forget for good", reject="true")
    assert again.status == 409
    assert "Vault entry" in again.text
    assert "Postgres" in home.observations.read_text()
    assert "Forgotten." in again.press("Forget for good").text
    assert not [name for name, data in home.snapshot().items() if b"postgres" in data.lower()]
    assert "The van is blue" in visit("/memory?kind=message").text
    assert cli("remember", "We chose Postgres for billing.").exit_code == 1


def test_proposals_are_approved_as_shown_or_rejected(home, cli, visit):
    talk(home, cli, "Never run a migration without a backup.")
    talk(home, cli, "Always store prices in cents.")
    cli.ok("dream")
    page = visit("/review")
    assert page.follow("See the conversation").cited
    first = pending_files(open_workspace().paths)[0]
    first.write_text(first.read_text().replace("```\n- ", "```\n- Edited: "))
    assert page.press("Approve").status == page.press("Reject").status == 409
    page = visit("/review")
    assert "No proposals" in page.press("Approve").press("Reject").text
    again = page.press("Approve")
    assert (again.status, "answered already" in again.text) == (200, True)
    assert "nothing was changed" not in again.text.lower()
    assert [node["text"][:7] for node in cli.data("vault", "list")] == ["Edited:"]


def test_unsure_research_is_proposed_as_outside_text_and_stays_so(cli, visit):
    store("Chains wear out.", "external", status="draft", tags=("research",), confidence=0.4)
    page = visit("/review")
    assert "Chains wear out. Outside text Research, confidence 0.40" in page.section("proposals")
    page.press("Approve")
    [node] = cli.data("vault", "list")
    assert (node["status"], node["origin"], node["verified"]) == ("active", "external", False)


@pytest.mark.parametrize(
    ("button", "nth", "kept"),
    [
        ("Keep this one", 1, ["Never"]),
        ("Both hold", 0, ["Always", "Never"]),
    ],
)
def test_a_conflict_is_settled_once(cli, visit, button, nth, kept):
    cli.ok("remember", "Always use tabs for indentation.", "--rule")
    cli.ok("remember", "Never use tabs for indentation.")
    page = visit("/review")
    assert "If you keep this one, the rule ends" in page.text
    assert "No conflicts" in page.press(button, nth).text
    assert page.press("Keep this one").status == 409
    nodes = cli.data("vault", "list")
    assert sorted(one["text"].split()[0] for one in nodes if one["status"] == "active") == kept


def test_a_choice_settles_no_conflict_that_its_page_did_not_show(cli, visit):
    cli.ok("remember", "Always use tabs for indentation.", "--rule")
    cli.ok("remember", "Never use tabs for indentation.")
    page = visit("/review")
    cli.ok("remember", "Always use spaces for indentation, never tabs.")
    assert len(cli.data("resolve")) == 2
    assert page.press("Keep this one").status == 409
    assert len(cli.data("resolve")) == 2
    assert "No conflicts" in visit("/review").press("Keep this one").text


def test_undo_says_what_it_reverses_and_reverses_that_very_change(home, cli, serve, visit):
    fill(home, cli, serve())
    question = visit("/review").follow("Undo")
    assert question.texts("//ul[contains(@class, 'changes')]/li") == [
        "Archived The stand was serviced. Expired",
        "Proposed Never run a migration without a backup. For the vault",
    ]
    talk(home, cli, "We deploy on Tuesdays.")
    home.set_clock("2031-04-08T12:00:00Z")
    talk(home, cli, "We now deploy on Wednesdays, not Tuesdays.")
    cli.ok("reflector", "--force")
    notes = home.observations.read_text()
    assert question.press("Undo this dream").status == 409
    assert home.observations.read_text() == notes
    page = visit("/review")
    assert "first undo what came after it" in page.text
    page = page.follow("Undo").press("Undo this reflection").follow("Undo").press("Undo this dream")
    assert all(word in home.observations.read_text() for word in ("stand", "on Tuesdays", "Wedn"))
    assert "No proposals" in page.text
    assert "or it has been undone" in page.text


def test_reminders_are_added_snoozed_and_dismissed(cli, visit):
    refused = visit("/").press("Add", text="Call Sam", when="soonish")
    assert refused.status == 400
    assert "when: 'soonish'" in refused.text
    page = refused.press("Add", when="now").press("Tomorrow")
    [reminder] = cli.data("reminders", "list")
    assert (reminder["text"], reminder["trigger_at"]) == ("Call Sam", "2031-04-09T09:00:00Z")
    page = page.press("Move", when="next week")
    assert cli.data("reminders", "list")[0]["trigger_at"] == "2031-04-14T09:00:00Z"
    assert "No reminders" in page.press("Dismiss").text


def test_many_are_dropped_at_once_and_restored_without_losing_the_search(home, visit):
    notes = (f"- Bell {n} rings <!-- dc:id=o-{n:012} -->\n" for n in range(12))
    home.write("memory/observations.md", f"Date: 2031-04-07\n{''.join(notes)}- The van is blue\n")
    found = visit("/memory?q=bell")
    assert found.follow("Bell 3").follow("Back").address == found.address
    page = found.tick("Bell").tick("Bell 3", ticked=False).press("Drop selected")
    assert page.address.startswith(found.address)
    assert (page.rows, "Dropped 11 memories" in page.text) == (["Bell 3 rings"], True)
    assert len(page.follow("Dropped").rows) == len(visit("/memory?kind=dropped").rows) == 11
    assert len(page.press("Undo").rows) == 12
    assert "Nothing was selected" in visit(found.address).press("Drop selected").text


def test_what_is_unticked_on_the_forget_page_stays(home, cli, visit):
    talk(home, cli, "We chose Postgres for billing.")
    question = visit("/memory?kind=message").follow("Postgres").follow("Forget")
    page = question.tick("Postgres", ticked=False).press("Forget for good")
    assert page.address.startswith("/memory?kind=message&")
    cli.ok("observer")
    assert [one["kind"] for one in cli.data("recall", "Postgres")] == ["observation"]


def test_an_alert_is_acknowledged_muted_and_unmuted(home, cli, serve, visit):
    fill(home, cli, serve())
    page = visit("/alerts").press("Acknowledge")
    assert [one["state"] for one in cli.data("alerts")["alerts"]] == ["acknowledged"]
    page = page.press("Mute")
    assert "monitor" in page.section("muted")
    assert len(cli.data("alerts")["muted"]) == 1
    page.press("Unmute")
    assert cli.data("alerts")["muted"] == []
