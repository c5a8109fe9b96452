"""A workspace of the shell version carries on with nothing lost or repeated."""

import hashlib
import json

import pytest
from ambient_home import (
    BUFFER,
    REMINDERS,
    add_openclaw,
    add_webhook,
    alerts,
    append,
    at,
    buffer,
    contents,
    emit,
    entries,
    event,
    note,
    think,
    urgent,
)

CLASH = "The vet and the boiler visit overlap."
SHELL_BUFFER = f"""# Preconscious Buffer
_Updated: 2031-04-08 09:00 UTC_

What Max has on their mind right now:

📋 **[family]** {CLASH}
  _score: 1.10 | 0h ago_

🧠 **[finance]** The boiler's warranty has lapsed.
  _score: 0.80 | 0h ago_

🧠 **[family]** Who lets the engineer in?
  _score: 0.9 | 0h ago_

🧠 **[finance]** Pay the vet
  _score: 0.8 | reminder due_
"""


@pytest.fixture
def shell_home(home):
    think(
        home,
        note(CLASH, 0.9, thread="planning", expires=at(3), tags=["family"]),
        note("The boiler's warranty has lapsed.", 0.8, thread="reasoning", tags=["finance"]),
        time=at(-0.25),
    )
    home.write(BUFFER, SHELL_BUFFER)
    sent = hashlib.sha256(f"1.10|||{CLASH}".encode()).hexdigest()
    state = {"day": "2031-04-08", "sent_today": 1, "sent_hashes": [sent]}
    home.write("memory/.emergency-surface-sent.json", json.dumps(state))
    state = {"last_hash": "0" * 64, "last_injected_at": at(-0.1)}
    home.write("memory/.buffer-inject-state.json", json.dumps(state))
    delivered = {"trigger_at": at(-1), "created_at": at(-9), "status": "delivered"}
    append(
        home,
        REMINDERS,
        {"reminder": "Long done"} | delivered,
        {"reminder": "Pay the vet", "importance": 0.8} | delivered,
    )
    emit(home, urgent("Handled") | {"consumed": True}, event("Pending", consumed=False))
    return home


def test_questions_and_reminders_in_its_buffer_survive(cli, shell_home):
    cli.ok("rumination")
    cli.ok("preconscious-select")
    assert contents(shell_home)[2:] == ["Pending"]
    assert entries(shell_home) == [
        CLASH,
        "The boiler's warranty has lapsed.",
        "Pending",
        "Who lets the engineer in?",
        "Pay the vet",
    ]
    assert buffer(shell_home).endswith("reminder due_\n")
    assert len(shell_home.records(REMINDERS)) == 3


def test_its_alerts_are_not_repeated_and_count_for_today(cli, shell_home, serve):
    webhook = add_webhook(shell_home, serve)
    emit(shell_home, urgent("First", 0.87), urgent("Second", 0.86))
    cli.ok("rumination")
    cli.ok("emergency-surface")
    assert alerts(webhook) == ["First"]


def test_only_what_it_never_injected_is_injected(cli, shell_home):
    calls = add_openclaw(shell_home)
    cli.ok("preconscious-select")
    assert cli.data("buffer-inject") == {"injected": 1}
    assert "Pay the vet" in calls()[0][4]


def test_its_settings_are_accepted(cli, home):
    home.configure(
        ambient_actions={
            "enabled": True,
            "max_actions": 5,
            "action_budget_seconds": 60,
            "weather_url": "http://127.0.0.1",
            "places": {"enabled": False, "default_lat": -1.5},
            "tool_settings": {"gmail_read": {"gog_account": ""}, "web_search": {"script": ""}},
        }
    )
    assert cli("rumination").stderr == ""


def test_it_is_converted_once(cli, shell_home):
    cli.ok("sensor-sweep")
    reminders = shell_home.records(REMINDERS)
    late = "🧠 **[finance]** Typed in later\n  _score: 0.8 | 0h ago_\n"
    shell_home.write(BUFFER, buffer(shell_home) + late)
    cli.ok("sensor-sweep")
    assert (shell_home.records(REMINDERS), buffer(shell_home).endswith(late)) == (reminders, True)
