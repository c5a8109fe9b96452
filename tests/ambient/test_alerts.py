import sys

import pytest
from ambient_home import add_webhook, alerts, at, note, think
from loopback import Answer

from total_recall.ambient.alerts import waiting_alerts
from total_recall.ambient.outbox import enabled_channels
from total_recall.ambient.sending import send_test_alert
from total_recall.core.workspace.home import open_workspace

BOT_TOKEN = "example-bot-token"
TELEGRAM_OK = {"ok": True, "result": {"message_id": 1}}


@pytest.fixture
def webhook(home, serve):
    return add_webhook(home, serve)


@pytest.fixture
def telegram(home, serve):
    server = serve()
    server.script(TELEGRAM_OK)
    settings = {"enabled": True, "bot_token": BOT_TOKEN, "chat_id": -100, "api_url": server.url}
    home.configure(notifications={"telegram": settings})
    return server


@pytest.fixture
def discord(home, serve):
    server = serve()
    url = f"{server.url}/api/webhooks/1/example-hook-token?thread_id=7"
    home.configure(notifications={"discord": {"enabled": True, "webhook_url": url}})
    return server


def pressing(content, importance=0.9, hours=3):
    return note(content, importance, expires=at(hours))


def surface_at(cli, home, *hours):
    codes = []
    for hour in hours:
        home.set_clock(at(hour))
        codes.append(cli("emergency-surface").exit_code)
    return codes


@pytest.mark.parametrize(
    ("fields", "sent"),
    [
        ({"importance": 0.85, "expires": at(4)}, 1),
        ({"importance": 0.84, "expires": at(1)}, 0),
        ({"importance": 1, "expires": at(4.1)}, 0),
        ({"importance": 1, "expires": at(-1)}, 0),
        ({"importance": 1}, 0),
        ({"importance": 0.9, "urgent": True}, 1),
        ({"importance": 0.9, "urgency": "true"}, 1),
        ({"importance": 0.9, "tags": ["Urgent"]}, 1),
        ({"importance": 0.9, "flags": ["urgent"]}, 1),
        ({"importance": 0.5, "urgent": True}, 0),
    ],
)
def test_importance_and_urgency_decide(cli, home, webhook, fields, sent):
    think(home, note("Ferry") | fields, time=at(-20))
    assert surface_at(cli, home, 0, 0, 0.05) == [0, 0, 0]
    assert len(webhook.requests) == sent


def test_with_no_channel_there_is_nothing_to_do(cli, home):
    think(home, pressing("Ferry"))
    assert "No channel" in cli.ok("emergency-surface")
    assert waiting_alerts(open_workspace()) == 0


def test_a_far_deadline_alerts_when_it_comes_near(cli, home, webhook):
    think(home, pressing("Visa runs out", hours=242))
    surface_at(cli, home, 0, 216)
    assert alerts(webhook) == []
    surface_at(cli, home, 240, 241)
    assert alerts(webhook) == ["Visa runs out (as of Tue 8 Apr 09:15)"]


def test_the_cap_lets_the_most_important_through_and_bundles_the_rest(cli, home, webhook):
    think(home, *(note(str(value), value, urgent=True) for value in (0.86, 0.94, 0.9, 0.88)))
    assert "2 waiting for a bundle, being over the daily cap" in cli.ok("emergency-surface")
    assert waiting_alerts(open_workspace()) == 2
    surface_at(cli, home, 0.9)
    assert alerts(webhook) == ["0.94", "0.9"]
    surface_at(cli, home, 1, 2, 24, 25)
    dated = "(as of Tue 8 Apr 09:15)"
    assert alerts(webhook)[2:] == [f"2 alerts held back:\n• 0.88 {dated}\n• 0.86 {dated}"]


@pytest.mark.parametrize(("hour", "fields"), [(12.4, {}), (0, {"expires": at(0.4)})])
def test_a_bundle_waits_neither_for_the_night_nor_past_a_deadline(cli, home, webhook, hour, fields):
    home.configure(thresholds={"emergency": {"max_alerts_per_day": 0}})
    think(home, note("Ferry", 0.9, urgent=True, **fields), time=at(hour))
    surface_at(cli, home, hour)
    assert alerts(webhook) == ["1 alert held back:\n• Ferry"]


def test_a_flood_of_emergencies_at_night_is_bundled_and_none_is_lost(cli, home, webhook):
    for minute in range(12):
        think(home, note(f"Pump {minute}", 1, urgent=True), time=at(17, minutes=minute))
        surface_at(cli, home, 17 + minute / 60)
    surface_at(cli, home, 17.25)
    assert alerts(webhook) == [
        *(f"Pump {number}" for number in range(4)),
        "1 more emergency:\n• Pump 4",
        "\n• ".join(["7 more emergencies:", *(f"Pump {number}" for number in range(5, 12))]),
    ]


def test_a_link_stays_whole_on_discord(cli, home, discord):
    think(home, pressing("Join_now https://meet.test/a_b~c?d=%7e *x*"))
    cli.ok("emergency-surface")
    wanted = "AIE Alert: Join\\_now https://meet.test/a_b~c?d=%7e \\*x\\*"
    assert discord.requests[0].json["content"] == wanted


def test_quiet_hours_are_local_and_the_morning_tells_what_was_missed(cli, home, webhook):
    home.configure(profile={"timezone": "Pacific/Auckland"})  # 21:15 on Tuesday
    think(home, pressing("Bid closes", hours=4), pressing("Ferry leaves", hours=11), time=at(1))
    surface_at(cli, home, 1, 5, 9.5)
    assert alerts(webhook) == []
    assert "as it has expired" in cli.ok("alerts")
    surface_at(cli, home, 9.75, 10, 12)
    assert alerts(webhook) == [
        "Ferry leaves (as of Tue 8 Apr 22:15)",
        "1 alert expired while held back:\n• Bid closes (expired Wed 9 Apr 01:15)",
    ]


@pytest.mark.parametrize(
    ("quiet", "sent"),
    [
        ({"start_hour": 9, "end_hour": 10}, 0),
        ({"start_hour": 8, "end_hour": 9}, 1),
        ({"start_hour": 9, "end_hour": 9}, 1),
        ({"start_hour": 9, "end_hour": 10, "enabled": False}, 1),
        ({"timezone": "America/Los_Angeles"}, 0),
    ],
)
def test_the_bounds_of_quiet_hours(cli, home, webhook, quiet, sent):
    home.configure(notifications={"quiet_hours": quiet})
    think(home, pressing("Ferry"))
    cli.ok("emergency-surface")
    assert len(webhook.requests) == sent


def test_a_dry_run_sends_and_changes_nothing(cli, home, webhook):
    think(home, pressing("Ferry"))
    before = home.snapshot()
    assert "Would send 1 alert.\n  webhook: Ferry" in cli.ok("emergency-surface", "--dry-run")
    assert (webhook.requests, home.snapshot()) == ([], before)


def test_only_the_channel_that_failed_is_tried_again(cli, home, telegram, discord, webhook):
    telegram.script(Answer({"ok": False, "description": "bot was blocked"}, 403), TELEGRAM_OK)
    discord.script(Answer(status=500), {})
    think(home, pressing("Ferry"))
    result = cli("emergency-surface")
    assert result.exit_code == 1
    assert "Discord answered 500" in result.stderr
    assert "bot was blocked" in result.stderr
    assert surface_at(cli, home, 0, 0) == [0, 0]
    assert [len(server.requests) for server in (telegram, discord, webhook)] == [2, 2, 1]
    kept = b"".join(data for name, data in home.snapshot().items() if "config" not in name)
    assert b"-token" not in kept + result.output.encode()


def test_retries_are_bounded(cli, home, webhook):
    home.configure(notifications={"quiet_hours": {"enabled": False}})
    webhook.script(Answer(status=503))
    think(home, note("Ferry", 0.9, urgent=True))
    surface_at(cli, home, *range(0, 40, 2))
    assert len(webhook.requests) == 10
    assert "gave up sending to webhook: Ferry" in home.read("logs/emergency-surface.log")
    assert waiting_alerts(open_workspace()) == 0


def test_retry_after_pauses_the_whole_channel(cli, home, telegram):
    telegram.script(Answer({"ok": False, "parameters": {"retry_after": 1200}}, 429), TELEGRAM_OK)
    think(home, pressing("Ferry"), pressing("Kiln"))
    assert surface_at(cli, home, 0, 0.25) == [1, 0]
    assert len(telegram.requests) == 1
    surface_at(cli, home, 0.5)
    assert len(telegram.requests) == 3


def test_a_deleted_discord_webhook_is_not_called_again(cli, home, discord):
    discord.script(Answer(status=404))
    think(home, pressing("Ferry"))
    assert surface_at(cli, home, 0, 1) == [1, 0]
    assert len(discord.requests) == 1


def test_a_missing_setting_is_named_and_the_alert_waits_for_it(cli, home, telegram):
    home.configure(notifications={"telegram": {"chat_id": ""}})
    think(home, pressing("Ferry"))
    for _ in range(12):
        assert "notifications.telegram.chat_id is empty" in cli("emergency-surface").stderr
    home.configure(notifications={"telegram": {"chat_id": "5"}})
    cli.ok("emergency-surface")
    assert len(telegram.requests) == 1


def test_text_stays_text_on_every_channel(cli, home, telegram, discord, webhook):
    home.configure(notifications={"webhook": {"headers": {"X-Key": "example"}}})
    text = "@everyone <!channel> [pay](http://x.test) postgres://a:hunter22@db " + "😀" * 3000
    think(home, pressing(text))
    cli.ok("emergency-surface")
    [to_telegram], [to_discord], [to_webhook] = (s.requests for s in (telegram, discord, webhook))
    assert to_telegram.path == f"/bot{BOT_TOKEN}/sendMessage"
    assert to_telegram.json["text"].startswith("AIE Alert: @everyone <!channel> [pay](http")
    assert "parse_mode" not in to_telegram.json
    units = len(to_telegram.json["text"].encode("utf-16-le")) // 2
    assert units <= 4096
    assert to_telegram.json["entities"] == [{"type": "code", "offset": 0, "length": units}]
    assert to_discord.path.endswith("?thread_id=7&wait=true")
    assert to_discord.json["allowed_mentions"] == {"parse": []}
    assert "\\[pay]" in to_discord.json["content"]
    assert len(to_discord.json["content"].encode("utf-16-le")) <= 4000
    assert to_webhook.headers["x-key"] == "example"
    assert not any(word in to_webhook.json["text"] for word in ("@everyone", "<!channel>"))
    assert b"hunter22" not in to_telegram.body + to_discord.body + to_webhook.body


def test_a_test_alert_reports_each_channel_that_fails(home, telegram, webhook):
    telegram.script("<html>a captive portal</html>")
    assert enabled_channels(open_workspace()) == ["telegram", "webhook"]
    [error] = send_test_alert(open_workspace())
    assert "Telegram did not confirm" in error
    assert len(webhook.requests) == 1


def test_apprise_delivers_and_keeps_its_addresses_secret(cli, home, serve):
    pytest.importorskip("apprise")
    server = serve()
    server.script(Answer(status=500), {})
    url = f"{server.url.replace('http', 'json')}/example-secret"
    home.configure(notifications={"apprise": {"enabled": True, "urls": url}})
    think(home, pressing("Ferry"))
    failed = cli("emergency-surface")
    assert failed.exit_code == 1
    assert "example-secret" not in failed.output
    cli.ok("emergency-surface")
    assert server.requests[1].json["message"] == "AIE Alert: Ferry"


def test_a_missing_apprise_names_the_extra(cli, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    home.configure(notifications={"apprise": {"enabled": True, "urls": "json://127.0.0.1"}})
    think(home, pressing("Ferry"))
    assert "install '.[apprise]'" in cli("emergency-surface").stderr
