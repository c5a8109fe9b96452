"""`usage`: the ledger's sums, and what agents' transcripts say that they used."""

import json
import os
import shutil
from datetime import datetime

import pytest
import zstandard
from conftest import NOW
from usage_records import claude, codex, counter, gemini, openclaw, turn

from total_recall.agents.usage import Tokens
from total_recall.core.text.display import OWN_CALL
from total_recall.llm.provider import listing
from total_recall.ops.usage import list_price

CLAUDE = ".claude/projects/shop"
GEMINI = ".gemini/tmp/shop/chats"
OPENCLAW = ".openclaw/agents/main/sessions"
LONG_AGO = "2031-01-05T10:00:00Z"
PARENT, FORK, TURN, LATER_TURN = (f"{n * 8}-0000-7000-8000-{n * 12}" for n in "abcd")


def write(home, name, *records, changed=NOW):
    path = home.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    with path.open("ab") as file:
        file.write(zstandard.compress(data) if name.endswith(".zst") else data)
    os.utime(path, (datetime.fromisoformat(changed).timestamp(),) * 2)
    return path


def used(cli, *options):
    """Requests, then fresh input, cache reads, cache writes and output."""
    total = cli.data("usage", *options)["agents"]["total"]
    kinds = ("input", "cache_read", "cache_write", "output")
    return total["requests"], *(total[f"{kind}_tokens"] for kind in kinds)


def test_our_calls_by_day_role_and_model(cli, home):
    def call(role, model, usd):
        fields = {"outcome": "ok", "input_tokens": 1000, "output_tokens": 50}
        return {"role": role, "model": model, "usd": usd, **fields}

    days = {
        "01": [call("ask", "a", 9)],
        "02": [call("observer", "a", 0.5)],
        "08": [call("observer", "b", 0.25), call("ask", "a", 0.125)],
    }
    for day, calls in days.items():
        write(home, f".total-recall/logs/ledger/2031-04-{day}.jsonl", *calls)
    home.configure(models={"budget": {"weekly_usd": 2}})
    data = cli.data("usage")
    sums = {
        by: {row[by]: row["usd"] for row in data[f"by_{by}"]} for by in ("day", "role", "model")
    }
    assert sums == {
        "day": {"2031-04-02": 0.5, "2031-04-08": 0.375},
        "role": {"observer": 0.75, "ask": 0.125},
        "model": {"a": 0.625, "b": 0.25},
    }
    assert [cap["left"] for cap in data["caps"]] == [997_900, 0.625, 1.125]
    assert "Total 4 0 4,000 200 $9.88" in " ".join(cli.ok("usage", "--days", 8).split())
    assert cli("usage", "--days", 0).exit_code == 2


def test_claude_counts_a_reply_once_across_lines_resumes_and_subagents(cli, home):
    write(home, f"{CLAUDE}/one.jsonl", claude("m1", 3), claude("m1", 40))
    write(home, f"{CLAUDE}/resumed.jsonl", claude("m1", 3), claude("m2", 2))
    write(home, f"{CLAUDE}/one/subagents/agent-1.jsonl", claude("m3", 1, isSidechain=True))
    assert used(cli) == (3, 27, 1500, 210, 43)


def test_claude_behind_a_proxy_may_reuse_an_id(cli, home):
    for session in ("a", "b"):
        lines = (claude("msg_1", 5, requestId=None, uuid=session * 35 + n) for n in "12")
        write(home, f"{CLAUDE}/{session}.jsonl", *lines)
    shutil.copy2(home.folder / CLAUDE / "a.jsonl", home.folder / CLAUDE / "fork.jsonl")
    assert used(cli)[0] == 2


def test_a_growing_transcript_is_read_on_and_a_rewritten_one_afresh(cli, home):
    path = write(home, f"{CLAUDE}/one.jsonl", claude("m1", 3))
    assert used(cli)[-1] == 3
    write(home, f"{CLAUDE}/one.jsonl", claude("m1", 40), claude("m2", 2))
    assert used(cli)[-1] == used(cli)[-1] == 42
    shutil.rmtree(home.memory / "derived")
    assert used(cli)[-1] == 42
    path.unlink()
    write(home, f"{CLAUDE}/one.jsonl", claude("m7", 7))
    assert used(cli)[-1] == 7


def test_codex_counters_are_cumulative_repeated_and_may_start_again(cli, home):
    records = [codex("session_meta", id=PARENT), turn(TURN), counter(1), counter(1), counter(2)]
    records += [turn(LATER_TURN), counter(2), codex("event_msg", type="token_count", info=None)]
    records += [counter(1)]
    for name in ("sessions/a.jsonl", "sessions/a.jsonl.zst", "archived_sessions/a.jsonl"):
        write(home, f".codex/{name}", *records)
    assert used(cli) == (3, 180, 120, 0, 30)


def test_a_codex_fork_does_not_pay_for_its_parent_again(cli, home):
    header = codex("session_meta", id=PARENT)
    parent = f".codex/sessions/rollout-{PARENT}.jsonl.zst"
    write(home, parent, header, turn(TURN), counter(1, LONG_AGO), changed=LONG_AGO)
    fork = codex("session_meta", id=FORK, forked_from_id=PARENT)
    copied = [header, turn(TURN), counter(1)]
    write(
        home, f".codex/sessions/rollout-{FORK}.jsonl", fork, *copied, turn(LATER_TURN), counter(2)
    )
    assert used(cli) == (1, 60, 40, 0, 10)
    days = cli.data("usage", "--days", 100)["agents"]["by_day"]
    assert [(day["day"], day["requests"]) for day in days] == [("2031-01-05", 1), ("2031-04-08", 1)]


def test_gemini_counts_repeats_twins_and_rewinds_once(cli, home):
    header = {"sessionId": "g1", "projectHash": "9f"}
    again = {"$set": {"messages": [gemini("m1"), gemini("m2")]}}
    write(home, f"{GEMINI}/s.jsonl", header, gemini("m1"), again, {"$rewindTo": "m1"})
    write(home, f"{GEMINI}/s.json").write_text(
        json.dumps(header | {"messages": [gemini("m1"), gemini("m0")]}, indent=2)
    )
    write(home, f"{GEMINI}/s.json")
    write(home, f"{GEMINI}/g1/g2.jsonl", {"sessionId": "g2", "kind": "subagent"}, gemini("m1"))
    assert used(cli) == (4, 4 * 305, 4 * 600, 0, 4 * 42)


def test_openclaw_counts_reset_sessions_but_not_checkpoints(cli, home):
    write(home, f"{OPENCLAW}/s.jsonl", openclaw("e1"))
    write(
        home, f"{OPENCLAW}/s.jsonl.reset.2031-04-08T08-15-00.120Z.zst", *map(openclaw, ("e1", "e2"))
    )
    write(home, f"{OPENCLAW}/s.checkpoint.1.jsonl", openclaw("e3"))
    assert used(cli) == (2, 820, 14, 6, 44)


def test_real_transcripts(cli, home, samples):
    for source, target in [
        ("claude-code/projects", ".claude/projects"),
        ("codex/sessions", ".codex/sessions"),
        ("gemini-cli/tmp", ".gemini/tmp"),
        ("openclaw/agents", ".openclaw/agents"),
    ]:
        shutil.copytree(samples / "captured" / source, home.folder / target)
    home.set_clock("2026-12-25T18:00:00Z")
    for _ in range(2):
        rows = cli.data("usage", "--days", 30)["agents"]["by_model"]
        tokens = {row["host"]: row["tokens"] for row in rows}
        assert tokens == {"claude-code": 420, "codex": 420, "gemini": 420, "openclaw": 630}


@pytest.mark.parametrize(("prompt", "requests"), [(f"{OWN_CALL}\nHi", 0), (f"Why {OWN_CALL}?", 4)])
def test_our_own_calls_are_in_the_ledger_only(cli, home, prompt, requests):
    said = {"role": "user", "content": prompt}
    write(home, f"{CLAUDE}/s.jsonl", {"type": "user", "message": said}, claude("m1", 3))
    asked = codex("event_msg", type="user_message", message=prompt)
    write(home, ".codex/sessions/s.jsonl", asked, counter(1))
    write(home, f"{GEMINI}/s.jsonl", {"type": "user", "content": [{"text": prompt}]}, gemini("m1"))
    write(home, f"{OPENCLAW}/s.jsonl", {"type": "message", "message": said}, openclaw("e1"))
    assert used(cli)[0] == requests


def test_excluded_projects_and_hosts_that_are_off_are_left_out(cli, home):
    cwd = str(home.folder / "diary")
    write(
        home, f"{CLAUDE}/s.jsonl", claude("m1", 3, "unlisted", cwd=cwd), claude("m2", 3, cwd="/x")
    )
    write(home, ".codex/sessions/s.jsonl", codex("session_meta", id="t", cwd=cwd), counter(1))
    write(home, f"{GEMINI}/g1/g2.jsonl", gemini("m1"))
    (home.folder / GEMINI).with_name(".project_root").write_text(cwd)
    write(home, f"{OPENCLAW}/s.jsonl", {"type": "session", "cwd": cwd}, openclaw("e1"))
    assert used(cli)[0] == 5
    home.configure(privacy={"exclude_projects": ["diary"]})
    assert used(cli)[0] == 1
    assert b"unlisted" not in b"".join(home.snapshot().values())
    home.configure(hosts={"claude_code": False})
    assert used(cli)[0] == 0


def test_bad_records_and_files_cost_only_themselves(cli, home):
    odd = [claude("m2", "many", message=7), claude("m3", 1, timestamp="soon"), [], {"type": []}]
    write(home, f"{CLAUDE}/s.jsonl", *odd, claude("m1", [3]))
    broken = write(home, ".codex/sessions/s.jsonl.zst", counter(1))
    os.truncate(broken, 30)
    os.utime(broken, (2**31, 2**31))
    assert f"{broken}: its zstd data is cut off" in cli("usage").stderr
    assert used(cli) == (1, 9, 500, 70, 0)


def test_dollars_are_labelled_and_never_guessed(cli, home):
    write(home, f"{CLAUDE}/s.jsonl", claude("m1", 40, "claude-haiku-4-5"), claude("m2", 40))
    prices = listing("claude-haiku-4-5")
    expected = (
        9 * prices["input_cost_per_token"]
        + 500 * prices["cache_read_input_token_cost"]
        + 70 * prices["cache_creation_input_token_cost"]
        + 40 * prices["output_cost_per_token"]
    )
    rows = cli.data("usage")["agents"]["by_model"]
    assert [row["list_price_usd"] for row in rows] == [pytest.approx(expected, abs=1e-6), None]
    assert "List prices are estimates" in cli.ok("usage")


def test_a_long_prompt_has_its_own_price():
    prices = listing("gemini-2.5-pro")
    for count, ending in ((200_000, ""), (200_001, "_above_200k_tokens")):
        expected = count * prices[f"input_cost_per_token{ending}"]
        assert list_price("gemini-2.5-pro", Tokens(count)) == expected


def test_a_dry_run_writes_nothing(cli, home):
    write(home, f"{CLAUDE}/s.jsonl", claude("m1", 3))
    before = home.snapshot()
    assert (used(cli, "--dry-run")[0], home.snapshot()) == (1, before)
