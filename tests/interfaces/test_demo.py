import os
import re
from pathlib import Path

import httpx


def test_the_demo_runs_the_real_stages_and_touches_nothing_of_the_users(cli, home, serve):
    model = serve()
    os.environ.update(
        TOTAL_RECALL_WORKSPACE=str(home.root), LLM_BASE_URL=model.url, LLM_MODEL="the-users"
    )
    before = home.snapshot()
    text = cli.ok("demo")
    opening, notes, buffer, alerts, context = (
        text.partition(f"\n{number}. ")[2].partition(f"\n{number + 1}. ")[0]
        for number in range(1, 6)
    )
    assert "invented" in text
    assert opening.count(" and wrote ") == 5
    assert all(word in notes for word in ("Postgres", "cents", "OpenStreetMap", "peanuts"))
    assert not any(noise in notes for noise in ("Good morning", "heartbeat", "ghp_"))
    assert "supplier" in buffer
    assert "bells" not in buffer
    assert alerts.count("Alert:") == alerts.count("TLS certificate") == 1
    assert all(word in context for word in ("TLS", "9090", "peanuts"))
    assert "port 8080" in notes.partition("to the archive:")[2]
    assert "port 8080" not in context
    assert "runs on port 9090.\n" in context  # and not "in 2 sessions"
    assert "Changed: checkout/total.py" in context
    assert "OpenStreetMap" not in context
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    shown = "".join(re.findall(r"(?s)```console\n\$ .*?\n(.*?)```", readme)).splitlines()
    assert len(shown) > 10
    assert [line for line in shown if line.removesuffix("…") not in text] == []
    assert home.snapshot() == before
    assert os.listdir(home.folder) == [".total-recall"]
    assert not model.requests


def test_the_demo_shows_its_week_in_the_dashboard_and_then_clears_up(cli, tmp_path):
    with cli.start("demo", "--serve", env=os.environ | {"TMPDIR": str(tmp_path)}) as demo:
        try:
            link = next(line.strip() for line in demo.stdout if "/sign-in?" in line)
            link = re.sub(r"recall-\w+\.localhost", "127.0.0.1", link)  # a browser knows the name
            today = httpx.get(link, follow_redirects=True, timeout=60, verify=False)
        finally:
            demo.terminate()
        assert "The scratch folder is gone" in demo.stdout.read()
    assert "The TLS certificate" in today.text
    assert "Healthy" in today.text
    assert 'id="guide"' not in today.text
    assert demo.returncode == 0
    assert os.listdir(tmp_path) == ["home"]
