"""What the pages show."""

import json
from urllib.parse import urlsplit

import pytest
from claude_session import Session
from dashboard_client import Page, add_calls, fill, store, talk
from hook_client import Agent as Host

MARKUP = " <b id=\"stored\" onclick='x()'>&amp;</b></textarea>{{ 7 * 7 }}"


@pytest.fixture
def visit(web):
    client = web.browser()
    return lambda address: Page.open(client, address)


def every_page(visit):
    """What links lead to: every memory, and two pages of each other sort."""
    pages, waiting = {}, ["/", "/memory", "/memory?q=billing", "/review", "/models"]
    for address in waiting:
        path = urlsplit(address).path
        alike = sum(urlsplit(seen).path == path for seen in pages)
        if address not in pages and (alike < 2 or path == "/memory/item"):
            pages[address] = page = visit(address)
            links = (link.partition("#")[0] for link in page.tree.xpath("//a/@href"))
            waiting += [link for link in links if link.startswith("/")]
    return pages


def test_a_new_workspace_says_on_each_page_what_to_run(visit, cli):
    for address in ("/", "/memory", "/review", "/models"):
        commands = visit(address).texts("//code[@class='command']")
        assert commands
        for command in commands:
            cli.ok(command.split()[1], "--help")


def test_today_shows_the_buffer_reminders_drafts_alerts_and_stages(home, cli, serve, visit):
    fill(home, cli, serve())
    home.set_clock("2031-04-08T10:15:00Z")
    page = visit("/")
    assert "The certificate expires Planning Outside text" in page.section("buffer")
    assert "Order brake pads Due" in page.section("reminders")
    assert "Hi Sam" in page.section("drafts")
    assert "The certificate expires Sent to webhook, Tue 8 Apr 09:15" in page.section("alerts")
    stages = page.section("stages")
    for state in ("dream 60 minutes ago", "observer Late", "sync Failing", "compile Not run yet"):
        assert state in stages
    assert "No route." in stages
    assert "1 proposal, 1 conflict" in page.text
    assert "Event from monitor" in page.follow("The certificate expires").text


def test_an_alert_that_no_channel_took_is_not_shown_as_sent(home, cli, serve, visit):
    webhook = serve()
    webhook.close()
    home.configure(notifications={"webhook": {"enabled": True, "url": webhook.url}})
    event = {"importance": 0.95, "expires_at": "2031-04-08T11:00:00Z", "title": "Disk is full"}
    cli.ok("emit", input=json.dumps(event))
    cli.ok("rumination")
    assert cli("emergency-surface").exit_code == 1
    page = visit("/")
    assert "Disk is full Waiting for another try" in page.section("alerts")
    assert "1 alert waiting" in page.section("stages")


def test_one_click_leads_from_a_note_a_node_or_a_message_to_the_conversation(home, cli, visit):
    said = "We chose Postgres for billing."
    talk(home, cli, "Good morning.", said, {"role": "assistant", "content": "Noted."})
    note = cli.data("recall", "Postgres", "--kind", "observation")[0]
    store("Billing is on a relational database.", sources=(note["id"],))
    for kind, row in (("node", "relational"), ("observation", said), ("message", said)):
        page = visit(f"/memory?kind={kind}").follow(row)
        assert page.cited == [said]
        assert "Good morning." in page.text
        assert page.follow("whole conversation").cited == [said]


def test_a_long_conversation_opens_at_the_cited_message(home, cli, visit):
    turns = [{"role": "assistant", "content": f"Step {number}"} for number in range(120)]
    talk(home, cli, *turns[:70], "We chose Postgres for billing.", *turns[70:])
    talk(home, cli, "Hello elsewhere.", file="other.jsonl")
    page = visit("/memory").follow("Postgres").follow("whole conversation")
    assert "51–100 of 121" in page.text
    assert page.cited == ["We chose Postgres for billing."]
    assert page.follow("Earlier").texts("//li/p[contains(@class, 'text')]") == [
        f"Step {number}" for number in range(50)
    ]
    assert page.follow("Later").follow("Earlier").cited == page.cited


def test_a_weak_match_is_folded_away(home, cli, visit):
    talk(home, cli, "The wheel is true.")
    weak = visit("/memory?q=wheel+zebra+okapi+giraffe")
    assert "Nothing matches well" in weak.text
    assert weak.texts("//details[not(@open)]//mark") == weak.texts("//mark") != []
    assert "Nothing matches well" not in visit("/memory?q=wheel").text


def test_the_timeline_and_search_are_filtered_and_paged(home, cli, visit):
    for day, project in ((5, "/work/shop"), (6, "/work/routes")):
        texts = (f"Wheel {day}-{number}" for number in range(20))
        talk(home, cli, *texts, cwd=project, timestamp=f"2031-04-0{day}T08:00:00Z")
    first = visit("/memory?kind=message")
    rows = first.rows + first.follow("Older").rows
    assert rows == [f"Wheel {day}-{number}" for day in (6, 5) for number in reversed(range(20))]
    assert first.texts("//main//h2") == ["6 Apr Sunday", "5 Apr Saturday"]
    assert visit("/memory?kind=message&page=99").rows == rows[25:]
    assert visit("/memory?kind=message&until=2031-04-05").rows == rows[20:]
    assert visit("/memory?kind=message&project=/work/routes").rows == rows[:20]
    found = visit("/memory?q=wheels&kind=message")
    assert set(found.texts("//mark")) == {"Wheel"}
    assert sorted(found.rows + found.follow("Next").rows) == sorted(rows)
    assert "Nothing found" in visit("/memory?q=zebra").text


def test_each_search_says_if_it_fell_back_on_keywords(home, visit):
    for _ in range(2):
        assert "Searched by keyword only" in visit("/memory?q=wheel").text
    assert "keyword only" not in visit("/memory").text
    home.configure(recall={"mode": "keyword"})
    assert "keyword only" not in visit("/memory?q=wheel").text


def test_models_charts_spend_against_the_budget(home, cli, serve, visit):
    fill(home, cli, serve())
    home.configure(models={"budget": {"daily_usd": 2, "weekly_usd": 5}})
    add_calls(home, {"model": "acme/swift", "usd": 3}, day="2031-04-06")
    page = visit("/models").follow("7 days")
    chart = page.tree.xpath("//svg[@class='chart']")[0]
    assert "The most was $3.00 on 6 Apr, and the daily budget is $2.00" in chart.get("aria-label")
    bars = {bar.findtext("title"): bar for bar in chart.iter("rect")}
    over, today = bars["6 Apr: $3.00"], bars["8 Apr: $0.25"]
    budget = float(chart.xpath(".//line[@class='limit']/@y1")[0])
    assert len(bars) == 7
    assert float(over.get("y")) < budget < float(today.get("y"))
    assert float(over.get("height")) == pytest.approx(12 * float(today.get("height")), rel=0.01)
    assert "Cost in seven days $3.25of $5.00" in page.text
    assert "orbit/sage is not called until today at 10:00" in page.section("providers")
    assert "acme/swift0.90" in page.section("routing")
    assert "Rate limited" in page.section("calls")


def test_stored_markup_stays_text_on_every_page_and_looking_changes_nothing(
    home, cli, serve, visit
):
    fill(home, cli, serve(), MARKUP)

    def files():
        views = ("memory/derived/", "memory/state/locks/", "logs/")
        return {name: data for name, data in home.snapshot().items() if not name.startswith(views)}

    before, pages = files(), every_page(visit)
    assert len({urlsplit(address).path for address in pages}) == 13
    for address, page in pages.items():
        assert page.status == 200, address
        assert "<b id" not in page.html, address
        assert not page.tree.xpath("//*[@onclick or @style] | //script[not(@src)] | //style")
        assert "</textarea>49" not in page.text
    for address in ("/", "/memory", "/review", "/models"):
        assert MARKUP.strip() in pages[address].text
    assert files() == before


def test_only_web_addresses_become_links(home, visit):
    body = 'See https://example.com/a?b=1&c=2, javascript:alert(1) and http://example.com/"x.'
    sources = ("javascript:alert(2)", "data:text/html,x", "https://example.com/source")
    node = store(body, "external", sources=sources)
    links = visit(f"/memory/item?id={node.id}").tree.xpath("//a/@href")
    assert [link for link in links if link[0] not in "/#"] == [
        "https://example.com/a?b=1&c=2",
        "http://example.com/",
        "https://example.com/source",
    ]


def test_a_read_only_session_sees_no_action(home, cli, serve, web):
    fill(home, cli, serve())
    client = web.browser(f"{web.url}/sign-in?token={web.token('--read-only')}")
    for address, page in every_page(lambda address: Page.open(client, address)).items():
        assert page.status == 200, address
        assert "Read-only" in page.text
        assert not page.tree.xpath("//form[@method='post']")
        assert not {"Edit", "Forget…", "Undo…"} & set(page.texts("//a"))
    assert client.get("/memory/edit?id=chains-wear-out").status_code == 403


def test_a_bad_parameter_gets_a_page_that_names_it(home, cli, web):
    talk(home, cli, "We chose Postgres for billing.")
    message = cli.data("recall", "Postgres", "--kind", "message")[0]["id"]
    node, client = store("Chains wear out.").id, web.browser()
    asked = [
        *((f"/memory?page={page}", "page") for page in ("0", "-1", "x", "1.5", "²", "9" * 5000)),
        ("/memory?kind=poem", "kind"),
        ("/memory?until=soonish", "until"),
        ("/memory?until=9999-12-31", "until"),
        ("/alerts?page=x", "page"),
        ("/review?conflicts=x", "conflicts"),
        ("/models?days=8", "days"),
        ("/static/pages.py", "name"),
        (f"/memory/edit?id={message}", "id"),
        (f"/memory/conversation?id={node}", "id"),
    ]
    for path in ("memory/item", "memory/conversation", "memory/edit", "memory/forget"):
        asked.append((f"/{path}", "id"))
    answers = [(client.get(address), name) for address, name in [*asked, ("/review/change", "id")]]
    for path in ("memory/edit", "memory/verify", "memory/forget", "review/approve", "alerts"):
        answers.append((client.post(f"/{path}"), "id"))
    answers += [
        (client.post("/alerts", data={"id": "x", "action": "mute"}), "id"),
        (client.post("/memory/edit", data={"id": node}), "seen"),
        (client.post("/memory/edit", data={"seen": 1}, files={"id": b"x"}), "id"),
        (client.post("/memory/forget", data={"id": node, "seen": 1, "reject": "?"}), "reject"),
        (client.post("/review/resolve", data={"seen": 1}), "keep"),
        (client.post("/review/undo"), "id"),
        (client.post("/reminders/dismiss", data={"id": "x"}), "id"),
        (client.post("/reminders/snooze", data={"id": "x", "when": "in 1h"}), "id"),
        (client.post("/reminders/snooze", data={"id": "x", "when": "soonish"}), "when"),
        (client.post("/reminders/add", data={"when": "in 1h"}), "text"),
    ]
    for answer, name in answers:
        assert 400 <= answer.status_code < 500, answer.url
        assert f" {name}: " in Page(client, answer).text, answer.url


def test_odd_text_and_damaged_files_break_no_page(home, cli, serve, visit):
    fill(home, cli, serve(), " \u202e שלום 🚲")
    talk(home, cli, "Half \ud83d a character and a \0 " + "long " * 2000, file="odd.jsonl")
    home.write("memory/archive/observations/undated.md", "- A note from no day\n")
    home.write("memory/vault/facts/broken.md", "---\ntitle: [\n---\nText\n")
    home.write("memory/state/outbox.json", "{")
    home.write("memory/state/undo/00000002.jsonl", "{")
    home.write("logs/ledger/2031-04-07.jsonl", '{"usd": "NaN", "seconds": 1e-320}\nnot JSON\n')
    home.write("memory/preconscious-buffer.md", f"By hand: ghp_{'a1B2' * 9}\n")
    pages = every_page(visit)
    assert "By hand: [redacted]" in pages["/"].section("buffer")
    assert {page.status for page in pages.values()} == {200}
    assert "Undated" in pages["/memory"].text
    assert "outbox.json is damaged" in pages["/"].text
    assert "00000002.jsonl is damaged" in pages["/review"].text
    for query in ('q="', "q=%00", "q=*+OR+(", "project=%00%ff", "q=%ed%a0%bd"):
        assert visit(f"/memory?{query}").status == 200


def test_a_link_to_what_is_gone_leads_back_to_the_list(web):
    client = web.browser()
    client.follow_redirects = True
    for path in ("item", "conversation", "edit", "forget"):
        for id in ("%00%ff", "../x", "o-0123456789ab"):
            page = Page.open(client, f"/memory/{path}?id={id}&back=/memory?q=bells")
            assert (page.status, "no longer in memory" in page.text) == (200, True)
            assert page.address.startswith("/memory?q=bells&")
    for elsewhere in ("//example.com", "https://example.com", "/\\example.com", "/sign-in"):
        page = Page.open(client, f"/sessions/one?id=x&back={elsewhere}")
        assert page.address.startswith("/sessions?notice=")


def test_the_guide_stays_until_every_step_is_done(home, cli, visit):
    talk(home, cli, "We chose Postgres for billing.")
    page = visit("/")
    assert page.texts("//*[@id='guide']//code[@class='command']") == [
        "total-recall connect",
        "total-recall schedule install",
    ]
    assert ("No agent" in page.text, "Healthy" in page.text) == (True, False)


def test_a_call_with_no_known_price_is_not_shown_as_free(home, cli, visit):
    talk(home, cli, "Good morning.")
    add_calls(home, {"model": "acme/new", "input_tokens": 900, "unpriced": True})
    assert "Spent todayUnknown" in visit("/").text
    assert "$0.00" not in visit("/models").section("calls")


def test_a_match_deep_in_a_long_message_is_in_sight(home, cli, visit):
    long = "The wheel is true. " * 400 + "The spoke nipples are brass. " + "That is all. " * 400
    talk(home, cli, {"role": "assistant", "content": long})
    page = visit("/memory?q=brass").follow("brass")
    assert page.texts("//mark[not(ancestor::details)]") == ["brass"]


@pytest.fixture
def session(home, cli):
    Session(home, "2031-04-06T09:00").ask("Rename coupons to vouchers.").say("They are renamed.")
    cli.ok("remember", "Never run a migration without a backup.", "--rule")
    cli.ok("remember", "The till closes at six.")
    cli.ok("observer")
    later = Session(home).ask("Why does the banner flicker?")
    Host(home, session=later.id).start()
    later.run("npm run lint", "error: no such rule", 1).say("The price was rounded twice.")
    cli.ok("observer")
    return later


def test_a_session_shows_its_digest_its_commands_and_each_line_that_it_was_told(session, visit):
    page = visit("/sessions").follow("Why does the banner flicker?")
    assert "EndedThe price was rounded twice." in page.section("digest")
    assert f"claude --resume {session.id}" in page.section("digest")
    assert "npm run lint" in page.section("conversation")
    assert "The till closes at six. Correct" in page.section("told")
    assert page.texts("//*[@id='told']//a").count("Open that session") == 1
    assert "They are renamed." in page.follow("Open that session").section("conversation")
    assert "No sessions" in visit("/sessions?project=/elsewhere").text


def test_a_line_that_was_told_is_dropped_from_its_session(cli, session, visit):
    page = visit("/sessions").follow("Why does the banner flicker?")
    preview = visit(f"/sessions/next?project={session.folder}")
    assert "till closes" in preview.text
    after = page.tick("till closes").press("Drop selected")
    assert after.address.startswith(page.address)
    assert after.texts("//p[contains(@class, 'retired')]")[0].endswith("The till closes at six.")
    told = visit(preview.address).text
    assert ("till closes" in told, "without a backup" in told) == (False, True)
