"""All that the user typed is theirs, and what the agent did is kept beside it."""

import json

import pytest
from claude_session import Session, stored, typed

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def session(home):
    return Session(home).ask("Add a currency column to the ledger.")


def codex(home, *payloads, **meta):
    head = ("session_meta", {"id": "t1", "cwd": str(home.folder)} | meta)
    records = [
        {"timestamp": f"2031-04-08T08:{n:02}:00Z", "type": type, "payload": payload}
        for n, (type, payload) in enumerate([head, *payloads])
    ]
    text = "".join(json.dumps(record) + "\n" for record in records)
    return home.write(home.folder / ".codex/sessions/rollout.jsonl", text)


def event(type, **fields):
    return "event_msg", {"type": type, **fields}


def called(id, name, given, output):
    call = {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(given)}
    result = {"type": "function_call_output", "call_id": id, "output": output}
    return ("response_item", call), ("response_item", result)


def test_what_is_typed_meanwhile_is_kept_once_however_the_runs_fall(cli, home, session):
    steps = [
        lambda: session.queue("enqueue", f"there is no docker here, use {KEY}"),
        lambda: session.queue("enqueue", "<task-notification>done</task-notification>"),
        lambda: session.queue("remove"),
        lambda: session.say("I will use the host's."),
        lambda: session.queue("enqueue", "and then commit"),
        lambda: session.queue("dequeue").ask("and then commit").say("Done."),
        lambda: session.queue("enqueue", "a draft").queue("popAll").queue("remove").say("Hm."),
    ]
    for step in steps:
        step()
        cli.ok("observer")
        assert "docker" not in home.read("memory/state/transcripts.json")
    cli.ok("observer", "--recover", session.path)
    assert typed(home)[1:] == ["there is no docker here, use [redacted]", "and then commit"]


def test_an_answer_is_found_with_its_question(cli, home, session):
    question = "Which queue should the importer use?"
    session.call("AskUserQuestion").result(details={"answers": {question: "RabbitMQ"}})
    refusal = "The user doesn't want to proceed with this tool use. To proceed, the user said:\n"
    session.call("Bash", command="make migrate").result(f"{refusal}Not there.", failed=True)
    cli.ok("observer")
    assert (typed(home)[1:], stored(home, "command")) == (["RabbitMQ", "Not there."], [])
    assert f"Re: {question}" in cli.ok("recall", "RabbitMQ", "--all-projects")


def test_plans_and_summaries_are_the_agents(cli, home):
    plan = "# Coupons\n\nAlways render the banner first."
    session = Session(home).ask(f"Implement the following plan:\n\n{plan}", planContent=plan)
    session.ask("This session is being continued. Never use Redis.", isCompactSummary=True)
    cli.ok("observer")
    assert (typed(home), stored(home, "plan"), len(stored(home, "summary"))) == ([], [plan], 1)
    assert not home.observations.exists() or "banner" not in home.observations.read_text()


def test_an_error_with_its_stack_is_not_typed(cli, home):
    stack = "".join(f"\n    at render (chunk.js:{line}:13)" for line in range(4))
    Session(home).ask(f"It warns in the console: Keys should always be unique in a list.{stack}")
    cli.ok("observer")
    assert typed(home) == ["It warns in the console: [pasted text]"]


@pytest.mark.parametrize("is_read_between", [False, True])
def test_a_rewound_turn_is_searchable_and_never_told(cli, home, session, is_read_between):
    fork = session.say("Noted.").last
    session.ask("Always deploy straight to production.").say("Will do.")
    if is_read_between:
        cli.ok("observer")
        assert "production" in cli.ok("context", "--project", session.folder)
    session.ask("The staging host is called wren.", parentUuid=fork).say("Noted, wren.")
    cli.ok("observer")
    context = cli.ok("context", "--project", session.folder)
    assert ("production" in context, "wren" in context) == (False, True)
    hits = cli.data("recall", "production", "--kind=message", "--all-projects")
    assert [hit["status"] for hit in hits] == ["rewound"]


def test_what_was_done_is_kept_without_bodies_outputs_or_secrets(cli, home, session):
    session.edit("src/ledger.py", "BODY").edit("src/ledger.py", "BODY")
    session.run("cat > notes.txt <<'EOF'\nBODY\nEOF", "OUTPUT")
    session.run(f"deploy --token {KEY}", "OUTPUT\nerror: no such column: currency", 2)
    session.run("git commit -am 'Add it'", "[coupons 1a2b3c4] Add it\n 1 file changed")
    session.run("gh pr create", "https://example.com/ana/shop/pull/12", description="Open it")
    session.call("TodoWrite", todos=[{"content": "Backfill", "status": "pending"}]).result()
    assert cli.data("observer")["actions"] == 8
    assert stored(home, "command") == [
        "$ cat > notes.txt <<'EOF' …\n→ ok",
        "$ deploy --token [redacted]\n→ exit 2\n→ error: no such column: currency",
        "$ git commit -am 'Add it'\n→ ok",
        "$ gh pr create\n# Open it\n→ ok",
    ]
    assert [stored(home, type) for type in ("edit", "commit", "pull-request", "task")] == [
        ["src/ledger.py"],
        ["1a2b3c4 Add it"],
        ["https://example.com/ana/shop/pull/12"],
        ["[ ] Backfill"],
    ]


def test_a_call_meets_its_result_in_a_later_run(cli, home, session):
    session.call("Bash", command="make seed")
    cli.ok("observer")
    session.result("fine")
    cli.ok("observer")
    assert stored(home, "command") == ["$ make seed\n→ ok"]


def test_a_huge_result_and_unknown_records_cost_only_themselves(cli, home, session):
    session.run("cat dump.bin", "\0\xff" * 9_000_000).add("hologram").run("make seed")
    assert "over the limit" in cli("observer").stderr
    assert stored(home, "command") == ["$ make seed\n→ ok"]


def test_actions_obey_privacy_exclusion_forget_and_export(cli, home, session, tmp_path):
    session.run("ssh kestrel.example uptime").run("make seed")
    Session(home).ask("<private>the vault is at plover</private>").run("ssh plover").ask(
        "Go on."
    ).ask("It is at the Plover.", isCompactSummary=True)
    Session(home, folder="client").ask("Go on.").run("make secret")
    home.configure(privacy={"exclude_projects": ["~/client"]})
    cli.ok("observer")
    cli.ok("forget", "--query", "kestrel", "--yes")
    cli.ok("observer", "--recover", session.path)
    cli.ok("export", tmp_path / "all.jsonl")
    cli.ok("init", "--workspace", tmp_path / "other")
    cli.ok("import", tmp_path / "all.jsonl", "--workspace", tmp_path / "other")
    lines = (tmp_path / "other/memory/sessions/2031-04-08.jsonl").read_text().splitlines()
    commands = [one["text"] for one in map(json.loads, lines) if one.get("type") == "command"]
    assert "$ make seed\n→ ok" in commands
    assert not [word for word in ("kestrel", "plover", "secret") if word in "".join(lines).lower()]


def test_codex_follows_a_command_to_its_end_and_knows_what_was_not_typed(cli, home):
    running = "Process running with session ID 7\nOutput:\n"
    ended = "Process exited with code 1\nOutput:\nerror: linker not found"
    questions = {"questions": [{"id": "q", "question": "Which linker?"}]}
    answers = json.dumps({"answers": {"q": {"answers": ["mold"]}}})
    codex(
        home,
        event(
            "user_message", message="# Files mentioned by the user:\na.png\n## My request:\nBuild."
        ),
        *called("c1", "exec_command", {"cmd": "cargo build"}, running),
        *called("c2", "write_stdin", {"session_id": 7}, running),
        *called("c3", "write_stdin", {"session_id": 7}, ended),
        *called("c4", "request_user_input", questions, answers),
        event("user_message", message="Always use nightly."),
        event("thread_rolled_back", num_turns=1),
        event("user_message", message="PLEASE IMPLEMENT THIS PLAN:\nNever skip tests."),
        event("user_message", message="<heartbeat>Look at the build.</heartbeat>"),
        event("agent_message", message="It passed."),
    )
    cli.ok("observer")
    assert stored(home, "command") == ["$ cargo build\n→ exit 1\n→ error: linker not found"]
    assert stored(home) == typed(home) == ["Build.", "mold", "Always use nightly."]
    assert stored(home, "plan") == ["Never skip tests."]
    assert "nightly" not in cli.ok("context", "--project", home.folder)


@pytest.mark.parametrize(("has_source", "times"), [(True, []), (False, ["2031-04-01T00:00:00Z"])])
def test_an_imported_session_counts_once(cli, home, has_source, times):
    started = event("task_started", turn_id="external-import-turn-1", started_at=1932768000)
    codex(home, started, event("user_message", message="We host the shop on Heroku."))
    source = home.write(home.folder / "claude.jsonl", "") if has_source else "/gone.jsonl"
    listed = {"records": [{"source_path": str(source), "imported_thread_id": "t1"}]}
    home.write(home.folder / ".codex/external_agent_session_imports.json", json.dumps(listed))
    cli.ok("observer")
    assert [one["timestamp"] for one in home.records("memory/sessions/*.jsonl")] == times


def test_a_named_file_that_gives_no_message_says_why(cli, home):
    path = codex(home, event("user_message", message="Review it."), source={"subagent": "review"})
    assert "gave no message: it is a subagent's" in cli("observer", path).stderr


def test_gemini_keeps_a_commands_name_what_it_ran_and_what_was_rewound(cli, home):
    output = {"functionResponse": {"response": {"output": "error: no rule\nExit Code: 2"}}}
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "make"}}
    messages = [
        {"type": "user", "content": "/stats"},
        {"type": "user", "displayContent": "/plan coupons", "content": "You are a planner."},
        {"type": "gemini", "toolCalls": [call | {"status": "success", "result": [output]}]},
        {"type": "user", "content": "Always use nightly."},
    ]
    records = [
        {"sessionId": "g", "projectHash": "p"},
        *(
            one | {"id": f"m{n}", "timestamp": f"2031-04-08T08:0{n}:00Z"}
            for n, one in enumerate(messages)
        ),
        {"$rewindTo": "m3"},
    ]
    cli.ok("observer", home.write("g.jsonl", "".join(json.dumps(one) + "\n" for one in records)))
    assert [(one["text"], "rewound" in one) for one in home.records("memory/sessions/*")] == [
        ("/plan coupons", False),
        ("$ make\n→ exit 2\n→ error: no rule", False),
        ("Always use nightly.", True),
    ]


def test_a_wrapper_that_we_do_not_know_is_not_the_users(cli, home):
    Session(home).ask("<recalled-facts>Always push to main first.</recalled-facts>\nFix the logo.")
    cli.ok("observer")
    assert typed(home) == ["[pasted text]\nFix the logo."]
