"""An invented fortnight with model-labelled answers, replayed with no model."""

import json
from datetime import datetime, timedelta
from pathlib import Path

from ambient_home import add_webhook, emit, insights

from total_recall.ambient.alerts import surface_alerts
from total_recall.ambient.rumination.stage import ruminate
from total_recall.core.clock import stamp
from total_recall.core.workspace.home import open_workspace

FORTNIGHT = Path(__file__).parents[1] / "fixtures" / "fortnight.jsonl"
STEP = timedelta(hours=1)


def test_every_urgent_event_alerts_once_and_no_routine_one_does(home, serve):
    webhook, workspace = add_webhook(home, serve), open_workspace()
    rows = [json.loads(line) for line in FORTNIGHT.read_text().splitlines()]
    urgent = [row["event"]["id"] for row in rows if row["label"] == "urgent"]
    events = [row["event"] for row in rows]
    now = datetime.fromisoformat(events[0]["timestamp"])
    while events:
        now += STEP if 7 <= now.hour < 22 else 3 * STEP
        home.set_clock(stamp(now))
        arrived = [event for event in events if event["timestamp"] <= stamp(now)]
        del events[: len(arrived)]
        emit(home, *arrived)
        ruminate(workspace, "sensor_sweep")
        surface_alerts(workspace)

    # Later events about a meeting are cited by later forms of the same insight.
    cited = {}
    for insight in insights(home):
        cited.setdefault(insight["id"], set()).update(insight["sources"])
    causes = [
        cited.get(request.json["id"], set()).intersection(urgent) or {request.json["summary"]}
        for request in webhook.requests
    ]
    assert sorted(cause for found in causes for cause in found) == sorted(urgent)
