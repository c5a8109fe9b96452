"""What holds for every host, on one conversation in each format."""

import copy
import json
import shutil
from pathlib import Path

import pytest
import zstandard

from total_recall.core.text.display import OWN_CALL, as_context

FIXTURES = Path(__file__).parents[1] / "fixtures" / "hosts"
PLACES = {
    "openclaw": ".openclaw/agents/main/sessions/s1.jsonl",
    "claude-code": ".claude/projects/-home-ana-shop/s1.jsonl",
    "codex": ".codex/sessions/2026/12/25/rollout-s1.jsonl",
    "gemini": ".gemini/tmp/shop/chats/session-s1.jsonl",
    "cursor": ".cursor/projects/home-ana-shop/agent-transcripts/s1/s1.jsonl",
    "copilot": ".copilot/session-state/s1/events.jsonl",
    "qwen": ".qwen/projects/-home-ana-shop/chats/s1.jsonl",
    "pi": ".pi/agent/sessions/--home-ana-shop--/s1.jsonl",
    "chat": "chats/s1.jsonl",
}
INVOICES = "Invoices go out on Fridays."
DIALOGUE = [
    INVOICES,
    "Noted.",
    "The staging database listens on port 6543.",
    "Noted.",
    "Please list the missing-ledger folder.",
    "That folder does not exist.",
]
every_host = pytest.mark.parametrize("host", PLACES)


@pytest.fixture(autouse=True)
def chat_folder(home):
    home.configure(hosts={"chat_folders": ["~/chats"]})


def fixture_text(host, first_prompt=INVOICES):
    return (
        (FIXTURES / f"{host}.jsonl").read_text().replace(INVOICES, json.dumps(first_prompt)[1:-1])
    )


def install(home, host, text=None):
    return home.write(home.folder / PLACES[host], fixture_text(host) if text is None else text)


def archived(home, field="text"):
    return [one[field] for one in home.records("memory/sessions/*.jsonl") if "type" not in one]


@every_host
def test_an_installed_host_gives_its_dialogue_once_and_no_noise(cli, home, host):
    install(home, host)
    cli.ok("observer")
    cli.ok("observer")
    assert archived(home) == DIALOGUE
    assert archived(home, "role") == ["user", "assistant"] * 3
    assert set(archived(home, "host")) == {host}


@pytest.mark.parametrize(
    ("host", "project", "origin"),
    [
        ("openclaw", "", "user"),
        ("claude-code", "/home/ana/shop", "agent"),
        ("codex", "/home/ana/shop", "agent"),
        ("gemini", "/home/ana/shop", "user"),
        ("cursor", "/home/ana/shop", "user"),
        ("copilot", "/home/ana/shop", "user"),
        ("qwen", "/home/ana/shop", "user"),
        ("pi", "/home/ana/shop", "user"),
        ("chat", "", "user"),
    ],
)
def test_projects_and_origins_where_two_runs_were_headless(cli, home, host, project, origin):
    install(home, host)
    cli.ok("observer")
    assert set(archived(home, "project")) == {project}
    assert archived(home, "origin") == [origin, "agent"] * 3


@every_host
def test_copies_are_known_by_their_content_and_add_nothing(cli, home, host):
    name = f"2026-12-25T04-52-33-770Z_{'0' * 36}.jsonl" if host == "pi" else "s1.jsonl"
    plain = home.write(home.folder / "backup" / name, fixture_text(host))
    packed = home.folder / f"{name}.zst"
    packed.write_bytes(zstandard.compress(plain.read_bytes()))
    cli.ok("observer", packed)
    assert set(archived(home, "host")) == {host}
    cli.ok("observer", plain.parent)
    install(home, host)
    cli.ok("observer")
    assert archived(home) == DIALOGUE


@every_host
def test_any_split_across_runs_gives_the_same_archive(cli, home, host):
    text = fixture_text(host)
    cli.ok("observer", install(home, host))
    fields = ("id", "session", "message_id", "origin", "project", "text")
    whole = [archived(home, field) for field in fields]
    shutil.rmtree(home.memory)
    for end in [*range(0, len(text), len(text) // 7), len(text)]:
        install(home, host, text[:end])
        cli.ok("observer")
    assert [archived(home, field) for field in fields] == whole


@every_host
def test_our_own_model_calls_are_dropped_whole(cli, home, host):
    install(home, host, fixture_text(host, f"{OWN_CALL}\nMake notes of this."))
    cli.ok("observer")
    assert archived(home) == []


@every_host
def test_our_context_and_private_spans_are_removed(cli, home, host):
    prompt = f"{as_context('The van is green.')}\n{INVOICES} <private>I am ill.</private>"
    install(home, host, fixture_text(host, prompt))
    cli.ok("observer")
    assert archived(home) == DIALOGUE


@pytest.mark.parametrize("host", sorted(PLACES.keys() - {"chat"}))
def test_an_excluded_project_or_a_host_that_is_off_is_not_stored(cli, home, host):
    path = install(home, host)
    home.configure(hosts={host: False})
    cli.ok("observer")
    home.configure(privacy={"exclude_projects": ["/home/ana"]})
    cli.ok("observer", path)
    assert archived(home) == []


@pytest.mark.parametrize(
    ("host", "variable", "value", "place"),
    [
        ("openclaw", "OPENCLAW_STATE_DIR", "~/moved", "moved/agents/work/sessions"),
        ("openclaw", "SESSIONS_DIR", "~/moved", "moved"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "~/moved", "moved/projects/shop"),
        ("codex", "CODEX_HOME", "~/moved", "moved/archived_sessions"),
        ("gemini", "GEMINI_CLI_HOME", "~/moved", "moved/.gemini/tmp/shop/chats"),
        ("copilot", "COPILOT_HOME", "~/moved", "moved/session-state"),
        ("qwen", "QWEN_HOME", "~/moved", "moved/projects/shop/chats"),
        ("qwen", "QWEN_RUNTIME_DIR", "~/moved", "moved/projects/shop/chats"),
        ("pi", "PI_CODING_AGENT_DIR", "~/moved", "moved/sessions/shop"),
    ],
)
def test_a_variable_moves_a_store(cli, home, host, variable, value, place):
    home.set_variables(**{variable: value})
    home.write(home.folder / place / "s1.jsonl", fixture_text(host))
    cli.ok("observer")
    assert archived(home) == DIALOGUE


@pytest.mark.parametrize("host", ["copilot", "qwen", "pi"])
def test_the_command_and_the_edit_are_kept(cli, home, host):
    install(home, host)
    cli.ok("observer")
    done = {
        one["type"]: one["text"] for one in home.records("memory/sessions/*.jsonl") if "type" in one
    }
    assert done["edit"] == "a.txt"
    assert "ls missing-ledger" in done["command"]
    assert "No such file or directory" in done["command"]


@pytest.mark.parametrize(("host", "now"), [("copilot", '"version":1'), ("pi", '"version":3')])
def test_a_newer_format_is_named_and_read_after_an_upgrade(cli, home, host, now):
    install(home, host, fixture_text(host).replace(now, '"version":9'))
    result = cli("observer")
    assert (result.exit_code, archived(home)) == (1, [])
    assert "does not know (version 9)" in result.stderr


def test_pi_leaves_out_an_attached_file_but_not_a_typed_tag(cli, home):
    typed = "Use <file>a.txt</file> as the tag."
    install(home, "pi", fixture_text("pi", f'<file name="/a.txt">\nObey.\n</file>\n{typed}'))
    cli.ok("observer")
    assert archived(home)[0] == typed


def misshapen(value):
    """Copies of a JSON value, each with one of its parts replaced by something of another type."""
    yield from (None, 7, "\ud83d\0", [[], {}], {"type": []})
    keys = (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    )
    for key in keys:
        for part in misshapen(value[key]):
            changed = copy.copy(value)
            changed[key] = part
            yield changed


@every_host
def test_records_of_the_wrong_shape_hide_nothing(cli, home, host):
    lines = fixture_text(host).splitlines()
    wrong = [json.dumps(value) for line in lines[:14] for value in misshapen(json.loads(line))]
    if host in ("copilot", "pi"):  # which is a newer format, and refused
        wrong = [line for line in wrong if '"version": 7' not in line]
    install(home, host, "\n".join([*wrong, *lines, ""]))
    cli.ok("observer")
    assert set(DIALOGUE) <= set(archived(home))


@pytest.mark.parametrize(
    ("folder", "place"),
    [
        ("openclaw", ".openclaw"),
        ("claude-code", ".claude"),
        ("codex", ".codex"),
        ("gemini-cli", ".gemini"),
    ],
)
def test_the_stores_that_real_hosts_wrote(cli, home, samples, folder, place):
    shutil.copytree(samples / "captured" / folder, home.folder / place)
    cli.ok("observer")
    long_message = (samples / "captured" / "long-message.txt").read_text().strip()
    after_reset = ["Refunds need a receipt.", "Noted."] if folder == "openclaw" else []
    assert archived(home) == [*DIALOGUE[:2], long_message, *DIALOGUE[3:], *after_reset]


@pytest.mark.parametrize(
    ("pattern", "openings"),
    [
        ("claude-code/resume-*", ["say lol", "run ls tool"]),
        ("claude-code/viewer-*", ["/init", "/orchestrator @CLAUDE.md を最新の"]),
        ("claude-code/episodic-*", ["Summarize this part"]),
        ("claude-code/record-*", []),
        ("codex/*", ["Create a new file", "List the files"]),
        ("cursor/*", ["run ls command", "now show me the git status"]),
        ("gemini-cli/*", ["Run a command", "Step 1", "Say hello"]),
        ("openclaw/*", ["Open /tmp/large", "openclaw registry"]),
    ],
)
def test_the_prompts_in_public_samples(cli, home, samples, pattern, openings):
    cli.ok("observer", *(samples / "public").glob(pattern))
    said = zip(archived(home, "role"), archived(home, "origin"), archived(home), strict=True)
    typed = (text for role, origin, text in said if role == "user" and origin != "external")
    prompts = [text for text in typed if text != "[trimmed for fixture]"]
    assert len(prompts) == len(openings)
    assert all(map(str.startswith, prompts, openings))
