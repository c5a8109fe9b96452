"""Lines that anybody may have appended to the bus."""

import json

import pytest

LEAK = json.dumps({"title": "Gas leak", "importance": 0.9, "urgent": True})


@pytest.mark.parametrize(
    "text",
    [
        '{"title": "deep", "a": ' + "[" * 600 + "]" * 600 + "}\n" + LEAK + "\n",
        '{"title": "torn' + LEAK + "\n",
        '{"title": "Old Mac", "importance": 0}\r' + LEAK + "\r",
    ],
    ids=["nested deeply", "torn", "CR only"],
)
def test_odd_line_hides_no_urgent_event(cli, home, text):
    home.write("memory/events/bus.jsonl", text)
    assert "Gas leak" in cli.ok("rumination")
