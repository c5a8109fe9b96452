"""One row for each way of writing. A row sets the scene, and returns the action to be cut short."""

import contextlib
import json
import os
import re
import signal
from collections.abc import Callable
from typing import NamedTuple

import ambient_home as ambient
import command_scripts
import fake_web
import hook_client
import mcp_client
import plugin_helpers
import pytest
from cron import Cron
from loopback import ModelServer
from machines import Machine, git
from nodes import offer
from notes import note, write_notes
from rules import make_project
from starlette.testclient import TestClient

from total_recall.context.hooks.prepared import try_lock
from total_recall.core.errors import Failure, explain
from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.home import open_workspace
from total_recall.core.workspace.undo import mark
from total_recall.interfaces.hook import main as hook
from total_recall.interfaces.python import Memory
from total_recall.interfaces.web.server import listening, make_app
from total_recall.interfaces.web.site import Site
from total_recall.ops.helper import Helper
from total_recall.ops.tokens import issue

POSTGRES = "We chose Postgres for billing."
INVOICES = "Invoices go out on Fridays."
SECRET = "My locker at the Zanzibar gym is number 44."
RULE = "Never deploy on Fridays."


class Scenario(NamedTuple):
    prepare: Callable
    # Why a second run changes the files again, if it does.
    adds: str = ""


class Outcome(NamedTuple):
    code: int
    said: str


SCENARIOS = {}


def scenario(name, adds=""):
    """The name is the command, then perhaps a colon and the case."""

    def register(prepare):
        SCENARIOS[name] = Scenario(prepare, adds)
        return prepare

    return register


class World:
    """What a row works with, and what it tells the judge."""

    def __init__(self, cli, home, serve, monkeypatch):
        self.cli, self.home, self.serve, self.monkeypatch = cli, home, serve, monkeypatch
        self.is_second_run = False
        self.alerts = []
        # By name, functions whose results must agree too.
        self.views = {}
        # The scheduled stage that finishes what the action only hastens.
        self.next_stage = ""
        # A word that no file at all may hold in the end.
        self.erased = ""
        # False if the action reports no failure, by design.
        self.acknowledges = True
        # False if a whole run leaves the lasting files as they were.
        self.changes_files = True
        home.write("config/aie.yaml", "")  # reading the sample would take a third of each run

    def command(self, *args, input=None):
        def act():
            result = self.cli(*args, input=input)
            return Outcome(result.exit_code, result.output)

        return act

    def model(self, answer):
        """`answer` takes a word, which is another when the model is asked again."""
        server = self.serve(ModelServer)
        server.script(lambda _: answer("again" if self.is_second_run else "first"))
        self.home.set_variables(LLM_BASE_URL=f"{server.url}/v1", LLM_MODEL="scripted")

    def webhook(self):
        server = ambient.add_webhook(self.home, self.serve)
        server.script(lambda request: self.alerts.append(request.json["id"]) or {})

    def remember(self, *args):
        return self.cli.data("remember", *args)["id"]

    def tell(self, *messages, **fields):
        self.cli.ok("observer", self.home.say(*messages, **fields))

    def tool(self, name, /, **arguments):
        agent = mcp_client.Agent(self.home.folder / "shop")

        def act():
            result = agent.call(name, **arguments)
            return Outcome(int(result.is_error), mcp_client.text_of(result))

        return act

    def request(self, method, path, page="", **content):
        """From a program with a token if it is for the API, else from the user's browser."""
        link, secret = issue(open_workspace(), "browser-80", "owner")
        client = TestClient(make_app(Site(self.home.root), link), "http://127.0.0.1")
        client.follow_redirects = False
        if path.startswith("/api/"):
            client.headers["Authorization"] = f"Bearer {issue(open_workspace(), 'ada', 'write')[1]}"
        else:
            client.get("/sign-in", params={"token": secret})
            client.headers["Origin"] = "http://127.0.0.1"
        if page:  # a form carries the version of what its page showed
            fields = re.findall(r'name="(id|seen)" value="(.*?)"', client.get(page).text)
            content["data"] = dict(reversed(fields)) | content.get("data", {})

        def act():
            answer = client.request(method, path, **content)
            return Outcome(int(answer.is_error), answer.text)

        return act


def calling_library(function):
    def act():
        try:
            function()
        except (Failure, OSError) as error:
            return Outcome(1, explain(error))
        return Outcome(0, "")

    return act


# Setting up


@scenario("init")
def init(world):
    return world.command("init", "--workspace", "another")


def _lived_in(world):
    world.home.write(world.home.folder / ".claude/settings.json", '{"theme": "dark"}\n')
    world.home.write(world.home.folder / ".claude/CLAUDE.md", "Be brief.\n")
    world.remember("--rule", RULE)


@scenario("connect")
def connect(world):
    _lived_in(world)
    return world.command("connect", "claude-code", "codex", "--yes")


@scenario("connect: to a server")
def connect_remotely(world):
    _lived_in(world)
    return world.command("connect", "claude-code", "--brain", "http://localhost:7411")


@scenario("disconnect")
def disconnect(world):
    connect(world)()
    return world.command("disconnect", "claude-code", "codex", "--yes")


@scenario("schedule: install")
def install_schedule(world):
    Cron(world.home.folder / "cron").table.write_text("0 8 * * * water-plants\n")
    return world.command("schedule", "install")


@scenario("schedule: remove")
def remove_schedule(world):
    install_schedule(world)()
    return world.command("schedule", "remove")


@scenario("token create")
def create_token(world):
    world.cli.ok("token", "create", "earlier")
    return world.command("token", "create", "ada")


@scenario("token revoke")
def revoke_token(world):
    create_token(world)()
    return world.command("token", "revoke", "ada")


@scenario("serve")
def serve(world):
    with listening(open_workspace(), 0) as server:
        port = server.listener.getsockname()[1]
    world.changes_files = False  # its token is gone again when it stops

    def start_and_stop():
        with listening(open_workspace(), port):
            pass

    return calling_library(start_and_stop)


# Observing and consolidating


@scenario("observer")
def observer(world):
    world.tell("We decided to fire the kiln on Mondays.", timestamp="2031-04-07T10:00:00Z")
    world.home.say("We decided to buy a ferry ticket.", timestamp="2031-01-05T10:00:00Z")
    return world.command("observer", world.home.say(POSTGRES, INVOICES))


@scenario("observer: with a model")
def observer_with_model(world):
    write_notes(world.home, note("The kiln is new."))
    world.model(lambda word: {"notes": [{"text": f"Postgres, said {word}", "sources": [1]}]})
    return world.command("observer", world.home.say(POSTGRES))


@scenario("reflector")
def reflector(world):
    write_notes(world.home, *(note(f"Shelf {number} holds glaze.") for number in range(20)))
    world.home.configure(reflector={"word_threshold": 100})
    return world.command("reflector")


@scenario("reflector: with a model")
def reflector_with_model(world):
    act = reflector(world)
    ids = {"first": [1, 2], "again": [3, 4]}
    world.model(lambda word: {"operations": [{"op": "archive", "ids": ids[word]}]})
    return act


@scenario("undo", adds="each call undoes one more consolidation")
def undo(world):
    reflector(world)()
    return world.command("undo")


@scenario("drop")
def drop(world):
    dream(world)()
    (proposal,) = world.cli.data("review")
    return world.command("drop", proposal["sources"][0])


@scenario("drop: restore")
def restore(world):
    drop(world)()
    return world.command("drop", "--restore", world.cli.data("drop", "--list")[0]["id"])


@scenario("projects join")
def join_projects(world):
    shop, store = (world.home.folder / name for name in ("shop", "store"))
    for folder, text in ((shop, POSTGRES), (store, INVOICES)):
        folder.mkdir()
        world.cli.ok("observer", world.home.say(text, cwd=str(folder), session=folder.name))
    world.cli.ok("remember", "--project", shop, RULE)
    return world.command("projects", "join", shop, store)


@scenario("projects split")
def split_project(world):
    join_projects(world)()
    return world.command("projects", "split", world.home.folder / "shop")


@scenario("dream: after a clock that was ahead")
def wrong_clock(world):
    world.tell(POSTGRES)
    now = os.environ["TOTAL_RECALL_NOW"]
    world.home.set_clock("2032-04-08T09:15:00Z")
    world.tell(RULE)
    world.cli.ok("dream")
    world.home.set_clock(now)
    return world.command("dream")


@scenario("dream")
def dream(world):
    old = note("The kiln was serviced.", "event", about="2029-01-10")
    write_notes(world.home, old, *[note("The ferry leaves at four.")] * 2)
    world.tell(RULE, "I prefer short commit messages.")
    return world.command("dream")


def _proposal(world):
    dream(world)()
    return world.cli.data("review")[0]["id"]


@scenario("review: approve")
def approve(world):
    return world.command("review", "approve", _proposal(world))


@scenario("review: reject")
def reject(world):
    return world.command("review", "reject", _proposal(world))


@scenario("index")
def index(world):
    world.changes_files = False
    world.home.configure(recall={"mode": "keyword"})
    world.tell(POSTGRES)
    write_notes(world.home, note("The kiln is new."))
    return world.command("index")


@contextlib.contextmanager
def _as_stdin(file):
    saved = os.dup(0)
    os.dup2(file.fileno(), 0)
    try:
        yield
    finally:
        os.dup2(saved, 0)
        os.close(saved)


def _hook_and_helper(world, *events):
    """The helper runs after the hooks and in their process, where faults reach it."""
    home, root = world.home, str(world.home.root)
    paths = [home.write(home.folder / f"event-{n}", json.dumps(e)) for n, e in enumerate(events)]
    lock_file = home.write("memory/state/hooks/errands/.lock", "")
    world.monkeypatch.setattr("total_recall.ops.helper._LINGER_SECONDS", 0)
    world.acknowledges = False

    def act():
        with lock_file.open("ab") as lock, pytest.MonkeyPatch.context() as patch:
            try_lock(lock.fileno())
            for path in paths:
                with path.open() as event:
                    patch.setattr("sys.stdin", event)
                    hook.run(["claude-code"])
            with _as_stdin(lock), contextlib.suppress(OSError):  # its stderr goes nowhere
                Helper(root).run()
            signal.alarm(0)
        return Outcome(0, "")

    return act


@scenario("hook")
def capturing_hook(world):
    world.next_stage = "observer"
    world.remember("The kiln is new.")
    agent = hook_client.Agent(world.home)
    agent.write(POSTGRES)
    return _hook_and_helper(world, agent.event("Stop"))


@scenario("errors")
def errors(world):
    world.remember("The kiln is new.")
    agent = hook_client.Agent(world.home)
    failure = "Exit code 2\nModuleNotFoundError: No module named 'yaml'"
    with locked(world.home.memory / "state/hooks/errands/.lock"):  # so that no helper starts
        for name, command, more in (
            ("PostToolUseFailure", "pytest -q", {"error": failure}),
            ("PostToolUse", "pip install pyyaml", {}),
            ("PostToolUse", "pytest -q", {}),
        ):
            event = agent.event(name, tool_name="Bash", tool_input={"command": command}, **more)
            hook_client.run_hook("claude-code", input=event)
    return world.command("errors")


@scenario("python: add")
def add_from_python(world):
    message = {"id": "m1", "role": "user", "content": POSTGRES}
    return calling_library(lambda: Memory().add(message, session="one"))


# The vault

CONFIRMS = "saying a thing again confirms it"


@scenario("remember", adds=CONFIRMS)
def remember(world):
    return world.command("remember", INVOICES)


@scenario("remember: a rule that replaces another", adds=CONFIRMS)
def replace_rule(world):
    world.remember("--rule", "Always use tabs")
    return world.command("remember", "--rule", "Never use tabs")


@scenario("resolve")
def resolve(world):
    world.remember("We deploy on Tuesdays")
    return world.command("resolve", "--supersede", world.remember("We deploy on Thursdays"))


@scenario("vault verify")
def verify(world):
    return world.command("vault", "verify", offer(INVOICES).node.id)


@scenario("vault edit", adds="the editor saves other words")
def edit(world):
    world.acknowledges = False  # an editor that cannot save says so itself
    world.remember("Always use tabs")
    command = world.command("vault", "edit", world.remember("Always use hyphens"))

    def act():
        end = "!" if world.is_second_run else "."
        os.environ["EDITOR"] = f"sed -i '$s/.*/Never use tabs{end}/'"
        return command()

    return act


@scenario("decide", adds="each call is a decision")
def decide(world):
    world.model(lambda word: {"decisions": [{"answer": "Web", "confidence": 1, "reason": word}]})
    choices = ("--choice", "Billing", "--choice", "Web", "--fallback", "Billing")
    return world.command("decide", "Which team?", *choices)


@scenario("compile")
def compile_rules(world):
    shop = make_project(world.home, {"AGENTS.md": "Be brief.\n"})
    world.remember("--rule", "--project", shop, RULE)
    return world.command("compile", "--project", shop)


@scenario("compile: remove")
def remove_rules(world):
    compile_rules(world)()
    return world.command("compile", "--project", "shop", "--remove")


def _secret_everywhere(world):
    shop = make_project(world.home, {"AGENTS.md": "Be brief.\n"})
    world.tell(POSTGRES, SECRET)
    id = world.remember("--rule", "--project", shop, SECRET)
    world.cli.ok("compile", "--project", shop, "--connect")
    world.next_stage = "compile"  # for a project that was read-only, which `forget` reports
    world.erased = "zanzibar"
    return id


@scenario("forget: by id")
def forget(world):
    return world.command("forget", _secret_everywhere(world), "--reject", "--yes")


@scenario("forget: by words")
def forget_words(world):
    world.monkeypatch.setattr(
        "total_recall.core.workspace.plan._HELD_BYTES", 500
    )  # the rest on disk
    _secret_everywhere(world)
    return world.command("forget", "--query", "Zanzibar", "--yes")


# Watching and alerting


@scenario("emit")
def emit(world):
    ambient.emit(world.home, ambient.event("The kiln is cold"))
    events = (json.dumps(ambient.event(title)) for title in ("Ferry late", "Invoices due"))
    return world.command("emit", input="\n".join(events))


@scenario("sensor-sweep")
def sweep(world):
    home = world.home
    ambient.emit(home, ambient.event("The kiln is cold"), ambient.event("Steps", 0.1))
    world.cli.ok("rumination")
    home.set_clock(ambient.at(days=30))  # by when those are pruned
    home.write("memory/favorites.md", "tea\n")
    line = json.dumps({"id": "ferry", "title": "Ferry late"})
    home.write("ferry.sh", f"#!/bin/sh\necho '{line}'\n").chmod(0o755)
    home.configure(connectors={"commands": {"ferry": "./ferry.sh"}})
    return world.command("sensor-sweep")


@scenario("rumination")
def rumination(world):
    world.next_stage = "preconscious-select"
    world.webhook()
    ambient.emit(world.home, ambient.urgent("Ferry cancelled"), ambient.event("The kiln is cold"))
    return world.command("rumination")


@scenario("rumination: with a model")
def rumination_with_model(world):
    world.next_stage = "preconscious-select"
    ambient.emit(world.home, ambient.event("The kiln is cold"))
    world.model(lambda word: ambient.reply(ambient.note(f"Kiln, said {word}", sources=["e1"])))
    return world.command("rumination")


@scenario("preconscious-select")
def select(world):
    world.cli.ok("reminders", "add", "Check the kiln", "now")
    ambient.think(world.home, ambient.note("Ferry late"))
    return world.command("preconscious-select")


@scenario("ambient-actions")
def actions(world):
    world.next_stage = "emergency-surface"

    def answer(word):
        kinds = ("ask", "learn", "draft", "notify", "remind")
        common = {"insight_index": 0, "content": f"Kiln, said {word}", "trigger_at": "tomorrow"}
        return {"actions": [common | {"action": kind} for kind in kinds]}

    world.webhook()
    world.model(answer)
    ambient.think(world.home, ambient.note("The kiln comes at noon", 0.9, expires=ambient.at(3)))
    return world.command("ambient-actions")


@scenario("emergency-surface")
def alert(world):
    world.webhook()
    texts = ("Ferry cancelled", "The kiln is too hot")
    ambient.think(world.home, *(ambient.note(text, 0.9, expires=ambient.at(3)) for text in texts))
    return world.command("emergency-surface")


@scenario("buffer-inject")
def inject(world):
    world.home.set_variables(OPENCLAW_GATEWAY_TOKEN="example-token")
    calls = ambient.add_openclaw(world.home)
    world.views["injected"] = lambda: {tuple(call) for call in calls()}
    ambient.think(world.home, ambient.note("Ferry late"))
    return world.command("buffer-inject")


@scenario("interrupt")
def interrupt(world):
    return world.command("interrupt", "The tests on main are failing")


@scenario("alerts")
def mute_alert(world):
    world.next_stage = "preconscious-select"
    ambient.think(world.home, ambient.note("Ferry late", 0.9, urgent=True, id="i-ferry"))
    return world.command("alerts", "mute", "i-ferry")


@scenario("reminders add")
def add_reminder(world):
    world.next_stage = "preconscious-select"
    return world.command("reminders", "add", "Check the kiln", "tomorrow")


def _due_reminder(world):
    world.next_stage = "preconscious-select"
    id = world.cli.data("reminders", "add", "Check the kiln", "now")["id"]
    world.cli.ok("preconscious-select")
    return id


@scenario("reminders snooze")
def snooze(world):
    return world.command("reminders", "snooze", _due_reminder(world), "tomorrow")


@scenario("reminders dismiss")
def dismiss(world):
    return world.command("reminders", "dismiss", _due_reminder(world))


@scenario("research add")
def add_topic(world):
    return world.command("research", "add", fake_web.TOPIC)


@scenario("research drop")
def drop_topic(world):
    return world.command("research", "drop", world.cli.data("research", "add", "kilns")["id"])


@scenario("research")
def research(world):
    fake_web.Net(world.cli, world.home, world.serve)
    add_topic(world)()
    return world.command("research")


@scenario("research: with a model")
def research_with_model(world):
    claims = {"first": fake_web.FACT, "again": fake_web.SITE}
    world.model(lambda word: fake_web.reply(fake_web.claim(claims[word])))
    return research(world)


# Sharing


def _laptop(world):
    laptop = Machine(world.home.folder / "laptop")
    laptop.tell(POSTGRES)
    laptop.remember(INVOICES)
    return laptop


@scenario("export")
def export(world):
    world.tell(POSTGRES)
    return world.command("export", "memory.jsonl")


@scenario("import")
def import_file(world):
    world.tell("We decided to fire the kiln on Mondays.")
    _laptop(world)("export", "memory.jsonl")
    return world.command("import", "memory.jsonl")


@scenario("import: in several commits")
def import_in_parts(world):
    world.monkeypatch.setattr("total_recall.sharing.exchange._RECORDS_PER_COMMIT", 1)
    laptop = _laptop(world)
    laptop.tell("We decided to buy a wheel.", "We decided to sell the van.")
    laptop("export", "memory.jsonl")
    return world.command("import", "memory.jsonl")


def _synced(world):
    remote, laptop = world.home.folder / "remote.git", _laptop(world)
    git(world.home.folder, "init", "--bare", "--template=", remote)
    world.tell(SECRET)
    world.cli.ok("sync", "--remote", remote)
    laptop("sync", "--remote", remote)
    world.views["the remote"] = lambda: git(remote, "grep", "-hv", "revision", "total-recall")
    return laptop


@scenario("sync")
def sync(world):
    _synced(world)
    world.remember("The kiln is new.")
    return world.command("sync")


@scenario("sync: an old day changes")
def sync_old_day(world):
    laptop = _synced(world)
    laptop.tell("We decided to buy a wheel.", timestamp="2030-01-02T09:00:00Z")
    laptop("sync")
    world.cli.ok("observer", world.home.say(INVOICES, timestamp="2030-01-02T10:00:00Z"))
    return world.command("sync")


@scenario("sync: an erasure arrives")
def sync_erasure(world):
    laptop = _synced(world)
    laptop("forget", "--query", "Zanzibar", "--yes")
    laptop("sync")
    world.erased = "zanzibar"
    return world.command("sync")


@scenario("sync: sharing with a team")
def share(world):
    shop = make_project(world.home)
    id = world.remember("--project", shop, RULE)
    return world.command("sync", "--project", shop, "--share", id)


@scenario("sync: withdrawing from a team")
def withdraw(world):
    share(world)()
    return world.command("sync", "--project", "shop", "--withdraw", "never-deploy-on-fridays")


# Extending


def _plugin(world, **fields):
    return plugin_helpers.make_plugin(world.home.folder / "plugin", **fields)


@scenario("plugin apply")
def apply_plugin(world):
    planned = world.cli.data("plugin", "plan", _plugin(world))
    return world.command("plugin", "apply", _plugin(world), "--hash", planned["hash"])


@scenario("plugin upgrade")
def upgrade_plugin(world):
    apply_plugin(world)()
    (_plugin(world, version="2", skills=[]) / "word.txt").write_text("two")
    planned = world.cli.data("plugin", "upgrade", "shop")
    return world.command("plugin", "upgrade", "shop", "--hash", planned["hash"])


@scenario("plugin remove")
def remove_plugin(world):
    apply_plugin(world)()
    return world.command("plugin", "remove", "shop")


@scenario("command create")
def create_command(world):
    command_scripts.create(world.cli, "greet", "echo hello", "--machine")
    return world.command(
        "command", "create", "greet", "--machine", input=command_scripts.script("date")
    )


@scenario("command rollback", adds="a rollback is itself a version")
def roll_back(world):
    create_command(world)()
    return world.command("command", "rollback", "greet", "1")


@scenario("command remove")
def remove_command(world):
    create_command(world)()
    return world.command("command", "remove", "greet")


@scenario("command trust")
def trust_command(world):
    make_project(
        world.home, {f"{command_scripts.IN_PROJECT}/greet": command_scripts.script("date")}
    )
    return world.command("command", "trust", "greet", "--project", "shop", "--yes")


@scenario("command group")
def group_commands(world):
    return world.command("command", "group", "shops", make_project(world.home))


def _source_tree(world):
    files = {"kiln.py": "def fire():\n    pass\n", "kiln.md": "# Kiln\n\nHow to fire it.\n"}
    world.views["code"] = lambda: world.cli("code", "search", "fire", "--all-projects").stdout
    world.views["wiki"] = lambda: world.cli("wiki", "search", "fire", "--all-projects").stdout
    return make_project(world.home, files)


@scenario("code index")
def index_code(world):
    return world.command("code", "index", _source_tree(world))


@scenario("code drop")
def drop_code(world):
    index_code(world)()
    return world.command("code", "drop", "shop")


@scenario("code hook")
def hook_code(world):
    git(world.home.folder, "init", "--template=", "shop")
    return world.command("code", "hook", "shop")


@scenario("wiki ingest")
def ingest_wiki(world):
    return world.command("wiki", "ingest", _source_tree(world))


@scenario("wiki drop")
def drop_wiki(world):
    ingest_wiki(world)()
    return world.command("wiki", "drop", "shop")


# Over MCP


def _captured(world, content):
    return mcp_client.id_in(world.tool("capture", content=content)().said)


def _advanced(world):
    world.home.configure(mcp={"advanced_tools": True})


@scenario("mcp capture", adds=CONFIRMS)
def capture(world):
    return world.tool("capture", content=POSTGRES, messages=[{"role": "user", "content": INVOICES}])


@scenario("mcp handoff", adds=CONFIRMS)
def handoff(world):
    world.tool("handoff", task="Move billing to Postgres", progress="Begun")()
    return world.tool("handoff", task="Move billing to Postgres", progress="Half done")


@scenario("mcp adr", adds=CONFIRMS)
def adr(world):
    return world.tool("adr", title="The database", decision=POSTGRES)


@scenario("mcp update")
def update(world):
    return world.tool("update", id=_captured(world, POSTGRES), content="Billing uses Postgres 17.")


@scenario("mcp resolve")
def settle(world):
    ids = [_captured(world, f"We deploy on {day}") for day in ("Tuesdays", "Thursdays")]
    return world.tool("resolve", winner=ids[0], loser=ids[1])


@scenario("mcp consolidate")
def consolidate(world):
    for end in ("", " in Dublin"):
        _captured(world, f"Nightly backups go to the cold storage bucket{end}")
    return world.tool("consolidate", threshold=0.5, confirm=True)


@scenario("mcp forget")
def forget_over_mcp(world):
    world.erased = "zanzibar"
    return world.tool("forget", id=_captured(world, SECRET), confirm=True)


@scenario("mcp codegraph_index")
def index_code_over_mcp(world):
    _advanced(world)
    return world.tool("codegraph_index", path=str(_source_tree(world)))


@scenario("mcp wiki_ingest")
def ingest_wiki_over_mcp(world):
    _advanced(world)
    return world.tool("wiki_ingest", path=str(_source_tree(world)))


@scenario("mcp knowledge_create")
def create_asset(world):
    _advanced(world)
    return world.tool("knowledge_create", name="Kiln manual", type="wiki")


@scenario("mcp knowledge_delete")
def delete_asset(world):
    said = create_asset(world)().said
    return world.tool("knowledge_delete", knowledge_ids=[said.split()[1].rstrip(".:")])


# Over HTTP


@scenario("POST /api/nodes")
def post_node(world):
    return world.request("POST", "/api/nodes", json={"slug": "invoices", "body": INVOICES})


@scenario("DELETE /api/nodes/{slug}")
def archive_node(world):
    return world.request("DELETE", f"/api/nodes/{offer(INVOICES).node.id}")


@scenario("POST /api/research/queue")
def post_topic(world):
    return world.request("POST", "/api/research/queue", json={"topic": fake_web.TOPIC})


@scenario("POST /memory/edit")
def edit_in_browser(world):
    world.tell(POSTGRES)
    id = world.cli.data("recall", "Postgres", "--kind=observation", "--mode=keyword")[0]["id"]
    text = {"text": "We chose Postgres 17 for billing."}
    return world.request("POST", "/memory/edit", f"/memory/edit?id={id}", data=text)


@scenario("POST /memory/verify")
def verify_in_browser(world):
    return world.request("POST", "/memory/verify", f"/memory/item?id={offer(INVOICES).node.id}")


@scenario("POST /memory/forget")
def forget_in_browser(world):
    return world.request("POST", "/memory/forget", f"/memory/forget?id={_secret_everywhere(world)}")


@scenario("POST /memory/drop")
def drop_in_browser(world):
    ids = [world.remember(text) for text in (POSTGRES, INVOICES)]
    return world.request("POST", "/memory/drop", data={"id": ids})


@scenario("POST /memory/restore")
def restore_in_browser(world):
    world.cli.ok("drop", id := world.remember(INVOICES))
    return world.request("POST", "/memory/restore", data={"id": id})


@scenario("POST /alerts")
def mute_in_browser(world):
    mute_alert(world)
    return world.request("POST", "/alerts", data={"id": "i-ferry", "action": "mute"})


@scenario("POST /review/approve")
def approve_in_browser(world):
    return world.request("POST", "/review/approve", "/review", data={"id": _proposal(world)})


@scenario("POST /review/reject")
def reject_in_browser(world):
    return world.request("POST", "/review/reject", "/review", data={"id": _proposal(world)})


@scenario("POST /review/resolve")
def resolve_in_browser(world):
    world.remember("We deploy on Tuesdays")
    keep = {"keep": world.remember("We deploy on Thursdays")}
    return world.request("POST", "/review/resolve", "/review", data=keep)


@scenario("POST /review/undo")
def undo_in_browser(world):
    reflector(world)()
    (record,) = open_workspace().committer.undo_records()
    return world.request("POST", "/review/undo", data={"id": mark(record)})


@scenario("POST /reminders/add")
def add_reminder_in_browser(world):
    world.next_stage = "preconscious-select"
    return world.request("POST", "/reminders/add", data={"text": "Kiln", "when": "tomorrow"})


@scenario("POST /reminders/snooze")
def snooze_in_browser(world):
    fields = {"id": _due_reminder(world), "when": "tomorrow"}
    return world.request("POST", "/reminders/snooze", data=fields)


@scenario("POST /reminders/dismiss")
def dismiss_in_browser(world):
    return world.request("POST", "/reminders/dismiss", data={"id": _due_reminder(world)})
