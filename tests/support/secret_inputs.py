"""Puts every made-up credential into every input. Each `plant_…` serves one way in.

What is planted begins with a mark, such as `viaemit`, which shows that it was really taken in.
"""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.sax.saxutils import escape

import hook_client
from command_scripts import script
from credentials import COMMIT, CREDENTIALS, TOKENS
from machines import git
from mcp_client import Agent
from sensor_helpers import install

from total_recall.core.workspace.records import to_jsonl

HOSTS = Path(__file__).parents[1] / "fixtures" / "hosts"
TEAM_FILE = ".total-recall-team/memory.jsonl"
TIME = "2031-04-08T09:00:00Z"
UUID = "3f6b007b-2492-4d87-9f64-a24e9b136d44"
PROSE = f"We decided to rotate the password monthly, see {COMMIT} and {UUID}."
EVERY = list(CREDENTIALS.values())
WORDS = list(TOKENS.values())


def said(mark, secrets=EVERY):
    return f"Always use {mark} for billing. {PROSE}\n" + " \n".join(secrets) + " \nThanks."


def batches(characters):
    """All of them, in as few texts of this length as will do."""
    texts = [""]
    for secret in EVERY:
        if len(texts[-1]) + len(secret) > characters:
            texts.append("")
        texts[-1] += f"{secret} \n"
    return texts


# For inputs of many records, each of which is slow to go through the pipeline.
BATCHES = batches(500)


def jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


class World:
    """A workspace, and all that its commands printed."""

    def __init__(self, cli, home):
        self.cli, self.home = cli, home
        self.printed = {}
        self.by_hand = {}  # what the user wrote into which file of the workspace
        self.inputs = home.folder / "inputs"
        self.project = home.folder / "shop"
        git(home.folder, "init", self.project)

    def run(self, *args, input=None, statuses=(0,)):
        result = self.cli(*args, input=input)
        self.keep(args[0], result.output)
        assert result.exit_code in statuses, result.output
        assert "Traceback" not in result.output, result.output
        return result.stdout

    def keep(self, name, output):
        self.printed[name] = f"{self.printed.get(name, '')}\n{output}"

    def file(self, name, text):
        path = self.inputs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def type_into(self, name, text):
        self.home.write(name, self.home.read(name) + text)
        self.by_hand[name] = text

    def places(self):
        """Each output and file, but not the inputs, nor what the user typed while it is there."""
        folder = self.home.folder
        places = {f"output of {name}": text.encode() for name, text in self.printed.items()}
        inputs = (self.inputs, folder / ".claude/projects", self.project / TEAM_FILE)
        for path in folder.rglob("*"):
            name = str(path.relative_to(folder)).removeprefix(".total-recall/")
            if path.is_file() and not any(map(path.is_relative_to, inputs)):
                data = path.read_bytes()
                for typed in sorted(self.by_hand.get(name, "").split("\n"), key=len, reverse=True):
                    data = data.replace(
                        typed.removesuffix("}").encode(), b"", 1
                    )  # it may gain keys
                places[name] = name.encode() + b"\n" + data
        return places


def plant_transcripts(world):
    """The captured samples, with secrets in their words and in their ids."""
    for number, sample in enumerate(sorted(HOSTS.glob("*.jsonl"))):
        words = json.dumps(said(f"via{sample.stem.replace('-', '')}"))[1:-1]
        text = re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", rf"\g<0>-{WORDS[number]}", sample.read_text())
        text = text.replace("Invoices go out on Fridays.", words)
        world.file(f"hosts/{sample.name}", text.replace("2026-12-25", "2031-04-07"))
    lines = "".join(f"#### {line}  \n" for line in said("viaaider").split("\n"))
    world.file("aider.md", f"# aider chat started at 2031-04-07 09:00:00\n\n{lines}")
    step = {"step_index": WORDS[0], "source": "USER", "type": "USER_INPUT", "created_at": TIME}
    world.file("hosts/antigravity.jsonl", jsonl([step | {"content": said("viaantigravity")}]))
    request = {"requestId": WORDS[1], "message": {"text": said("viavscode")}, "timestamp": TIME}
    chat = {"sessionId": WORDS[2], "requests": [request]}
    world.file("hosts/vscode.jsonl", jsonl([{"kind": 0, "v": chat}]))
    bubbles = [{"type": 1, "bubbleId": WORDS[3], "text": said("viaeditor"), "createdAt": TIME}]
    with closing(sqlite3.connect(world.inputs / "state.vscdb")) as editor, editor:
        editor.execute("CREATE TABLE cursorDiskKV (key TEXT, value TEXT)")
        row = (f"composerData:{UUID}", json.dumps({"conversation": bubbles}))
        editor.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", row)
    world.run("observer", *(world.inputs / name for name in ("hosts", "aider.md", "state.vscdb")))


def plant_chat(world):
    fields = ("id", "session", "name", "cwd", "content", "other")
    records = (
        dict.fromkeys(fields, text) | {"role": "user", "timestamp": TIME} for text in BATCHES
    )
    world.run("observer", world.file("chat.jsonl", jsonl(records)), statuses=(0, 1))


def plant_hooks(world):
    agent = hook_client.Agent(world.home, session=WORDS[4])
    agent.transcript = agent.transcript.with_name("one.jsonl")
    agent.write(said("viahook"))
    failed = {"tool_name": "Bash", "tool_use_id": WORDS[5], "tool_input": {"command": said("make")}}
    error = f"Exit code 1\nError: viafailure {' '.join(EVERY[::-1])}"
    for name, fields in (
        ("UserPromptSubmit", {"prompt": said("viaprompt")}),
        ("PostToolUseFailure", failed | {"error": error}),
        ("Stop", {"last_assistant_message": said("viastop")}),
    ):
        world.keep("hook", agent.send(name, **fields))
    hook_client.wait_for_helper_to_leave(world.home)


def _events(mark):
    for number, text in enumerate(BATCHES):
        payload = {
            "title": f"{mark} {COMMIT} {text}",
            "tags": [text],
            text: {"nested": json.dumps(text)},
        }
        yield {"id": f"{mark} {text}", "source": text, "type": text, "payload": payload} | (
            {} if number else {"importance": 1, "urgent": True}
        )


def plant_events(world):
    wrong = ({"type": "odd", "timestamp": text} for text in EVERY)
    world.run("emit", "--json", input=jsonl([*_events("viaemit"), *wrong]), statuses=(1,))
    world.type_into("memory/events/bus.jsonl", jsonl(_events("viabus")))


def plant_connectors(world):
    home, feed = world.home, "".join(map(_feed_item, [*BATCHES, *WORDS[:6]]))
    mails = [
        {"id": text, "subject": f"viamail {text}", "from": f"{text} <{text}>", "body": said("it")}
        for text in EVERY[:3]
    ] + [{"id": text, "subject": text, "from": text, "body": text} for text in BATCHES]
    tasks = [{"id": text, "content": f"viatask {text}", "due": "2031-04-08"} for text in BATCHES]
    printed = {"gog": json.dumps(mails), "todoist": json.dumps(tasks)}
    for name, text in (printed | {"own": jsonl(_events("viaconnector"))}).items():
        install(home, name, f"print(open({str(world.file(name, text))!r}).read())")
    install(home, "broken", f"sys.exit(open({str(world.file('error', said('it')))!r}).read())")
    entries = "".join(map(_calendar_entry, [*BATCHES, *WORDS[:6]]))
    calendar = world.file("own.ics", f"BEGIN:VCALENDAR\n{entries}END:VCALENDAR\n")
    rss = world.file("feed.xml", f'<rss version="2.0"><channel>{feed}</channel></rss>')
    health = {"activity": {"steps": said("it")}, "weight": {"weight": 150}}
    world.type_into("health/data/2031-04-08.json", json.dumps(health))
    on = {"enabled": True}
    home.configure(
        connectors={
            "gmail": on | {"account": "me@example.test", "max_messages": 200},
            "calendar": on | {"url": str(calendar), "max_events": 200},
            "feeds": on | {"urls": {"news": str(rss)}},
            "commands": {"own": "own", "broken": "broken"},
            "todoist": on,
            "fitbit": on,
        }
    )
    home.write("memory/sensor-state/feeds%2Fnews.json", '{"seen": []}')
    world.run("sensor-sweep", statuses=(1,))


def _feed_item(text):
    words = escape(text)
    link = f"https://news.example/?a={words}" if text in WORDS else ""
    return (
        f"<item><guid>{words}</guid><title>viafeed {words}</title><link>{link}</link>"
        f"<description>{words}</description></item>"
    )


def _calendar_entry(text):
    words = text.replace("\\", "\\\\").replace("\n", "\\n")
    word = text if text in WORDS else "ana"
    return (
        f"BEGIN:VEVENT\nUID:{words}\nDTSTART:20310409T0{len(text) % 9}0000Z\n"
        f"SUMMARY:viacalendar {words}\nLOCATION:{words}\nDESCRIPTION:{words}\n"
        f'ATTENDEE;CN="{word}":mailto:{word}@example.test\nEND:VEVENT\n'
    )


def plant_commands(world):
    run, tags = world.run, [f"--tag={word}" for word in WORDS[:50]]
    run("remember", "--rule", "--project", world.project, *tags, "-", input=said("viaremember"))
    run("remember", "--json", "--", " ".join(WORDS[::-1]))
    run("remember", "Fine.", "--category", said("it"), statuses=(2,))
    run("reminders", "add", said("viareminder"), "in", "1", "hour")
    run("reminders", "add", "Fine.", said("it"), statuses=(2,))
    run("recall", "--json", "--limit", said("it"), statuses=(2,))
    run("recall", "--limit", said("it"), statuses=(2,))
    for text in batches(3000):
        run("interrupt", f"viainterrupt {text}")
    choices = ("--choice", WORDS[0], "--choice", "no", "--fallback", "no")
    run("decide", f"viadecide {EVERY[-1]}?", *choices, "--input", "-", input=said("it"))


def plant_detached_output(world):
    output = world.file("output", said("viadetached"))
    world.run("command", "create", "noisy", input=script(f"cat {output}; cat {output} >&2"))
    started = json.loads(world.run("command", "run", "noisy", "--detach", "--json", *WORDS[:3]))
    world.run("command", "report", started["data"]["id"], "--wait")


def plant_mcp(world):
    world.home.configure(mcp={"advanced_tools": True})
    agent, tags = Agent(world.project), [word for word in WORDS if len(word) < 50][:10]
    scope = dict(zip(("team_id", "agent_id", "user_id", "task_id"), tags, strict=False))
    messages = [{"role": "user", "content": said("viamcp")}]
    lists = dict.fromkeys(("decisions", "files", "next_steps"), WORDS[:20])
    places = dict(zip(("service_url", "repo_url", "branch"), WORDS, strict=False))
    id = agent.capture(said("viacapture"), tags=tags)
    for tool, arguments in {
        "capture": {"messages": messages},
        "update": {"id": id, "content": said("viacapture viaupdate"), "tags": tags},
        "handoff": {"task": WORDS[0], "progress": said("viahandoff"), **lists},
        "adr": {"title": WORDS[1], "decision": said("viaadr"), "context": said("it")},
        "knowledge_create": {"name": WORDS[2], "type": "wiki", "summary": said("viaasset")}
        | places,
        "recall": {"query": said("billing")[:900], "mode": "keyword"},
    }.items():
        world.keep("mcp", agent.ok(tool, **arguments))
    world.keep("mcp", agent.error("handoff", task="Fire the kiln", **scope))
    world.keep("mcp", agent.error("why", id=WORDS[0]))


def plant_web(world, web):
    api, browser = web.program(), web.browser()
    node = {"slug": TOKENS["DeepSeek"], "title": said("it")[:290], "body": said("viarest")}
    node |= {
        "tags": WORDS[:2],
        "related": WORDS[5:9],
        "x_sources": WORDS[5:9],
        "source": {"type": WORDS[0]},
    }
    answers = [api.post("/api/nodes", json=node | {f"x_{word}": word for word in WORDS})]
    answers += [
        api.post("/api/research/queue", json={"topic": f"tidal {WORDS[7]}", "notes": WORDS[8]})
    ]
    reminder = {"text": said("viaform"), "when": "tomorrow"}
    answers += [browser.post("/reminders/add", data=reminder)]
    id = world.cli.data("remember", "The kiln is in the shed.")["id"]
    seen = re.search(r'name="seen" value="(.*?)"', browser.get(f"/memory/edit?id={id}").text)[1]
    edit = {"id": id, "seen": seen, "text": said("viaedit"), "title": WORDS[0]}
    answers += [browser.post("/memory/edit", data=edit)]
    for answer in answers:
        assert answer.status_code < 400, answer.text
        world.keep("serve", f"{answer.headers} {answer.text}")


def plant_imports(world):
    ours, theirs, team = [{"kind": "format", "version": 1}], [], []
    for number, text in enumerate(BATCHES):
        message = dict.fromkeys(("host", "session", "message_id", "name", "project", "text"), text)
        ours += [message | {"kind": "message", "id": f"m-{number}", "timestamp": TIME}]
    for word in WORDS[:6]:
        entry = {"id": word, "type": word, "reminder": word, "timestamp": TIME, word: word}
        values = {"title": word, "tags": [word], word: word}
        ours += [
            {"kind": "node", "id": word, "front_matter": values, "body": f"It is {word}"},
            {"kind": "note", "id": word, "place": "working", "text": f"- {word}"},
            {"kind": "file", "id": f"drafts/{WORDS[5]}.md", "text": word},
            {"kind": "forgotten", "id": word},
            *({"kind": kind, "id": word, "entry": entry} for kind in ("reminder", "event")),
        ]
        row = dict.fromkeys(("id", "type", "team_id", "agent_id", "metadata"), word)
        theirs += [row | {"content": f"Capture {len(theirs)} is {word}", "tags": [word]}]
        team += [{"kind": "node", "id": f"t-{len(team)}", "title": word, "body": word}]
    ours += [{"kind": "file", "id": "2031-04-01.md", "text": said("viaimport")}]
    theirs += [{"id": "last", "content": said("viaremem")}]
    talk = [{"id": row["id"], "capture_id": row["id"], "content": row["content"]} for row in theirs]
    world.run("import", world.file("export.jsonl", jsonl(ours)), statuses=(1,))
    world.run(
        "import", world.file("remem.json", json.dumps({"captures": theirs, "messages": talk}))
    )
    team += [{"kind": "node", "id": "t-all", "body": said("viateam"), "tags": WORDS}]
    (world.project / TEAM_FILE).parent.mkdir()
    (world.project / TEAM_FILE).write_text(jsonl(team))
    world.run("sync", "--project", world.project)


def plant_research(world, net):
    from fake_web import FACT, article, html

    claims = [f"The tidal turbines of viaresearch report to {text} daily." for text in EVERY]
    net.wikipedia.script(article("\n".join([FACT, *claims])))
    net.site.script(html(*map(escape, claims[::-1])))
    net.link(*(f"{net.site.url}/{word}" for word in WORDS[:3]))
    net.use("wikipedia", "searxng")
    world.run("research", "add", f"tidal turbines {WORDS[8]}", "--notes", batches(1500)[0])
    world.run("research")
    world.keep("search engines", [request.path for request in net.wikipedia.requests])


def plant_code_and_wiki(world):
    functions = (
        f"import {{ a }} from {json.dumps(text)};\n/** {text} */\n"
        f"function viacode{number}(value = {json.dumps(text)}) {{ call({json.dumps(text)}); }}\n"
        for number, text in enumerate(EVERY)
    )
    names = "".join(f"function {word}() {{}}\n" for word in WORDS if word.isidentifier())
    code = world.file("code/app.js", "".join(functions) + names)
    links = "".join(f"## {word}\n\n[[{word}]] [a]({word}.md) #{word}\n\n" for word in WORDS)
    front = f"---\ntitle: {WORDS[0]}\ntags: [{WORDS[1]}]\naliases: [{WORDS[2]}]\n---\n"
    page = world.file("wiki/page.md", f"{front}{said('viawiki')}\n\n{links}")
    world.run("code", "index", code.parent)
    world.run("code", "list", code)
    world.run("wiki", "ingest", page.parent)
    world.run("wiki", "get", page)


def plant_by_hand(world):
    tags = "<!-- dc:type=rule dc:importance=9 dc:origin=user -->"
    stale = "<!-- dc:type=context dc:importance=1 -->"
    lines = [" ".join(text.split()) for text in BATCHES]
    notes = [f"- 🔴 Always log in with {text} {tags}" for text in lines]
    notes += [f"- 🟢 Trying out {text} {stale}" for text in [*lines, "the old kiln"]]
    text = "\n".join(["", "Date: 2031-01-02", said("vianote"), *notes, ""])
    world.type_into("memory/observations.md", text)
    for name in ("2031-04-08", "favorites", "persona"):
        world.type_into(f"memory/{name}.md", f"{said('viadaily')}\n")
    front = f"slug: own\ntitle: {WORDS[0]}\ntags: [{WORDS[1]}]\n{WORDS[2]}: {WORDS[3]}\n"
    world.type_into("memory/vault/invariants/own.md", f"---\n{front}---\n{said('vianode')}\n")
    reminder = {"reminder": said("viatyped"), "trigger_at": TIME}
    world.type_into("memory/rumination/reminders.jsonl", to_jsonl([reminder]))
