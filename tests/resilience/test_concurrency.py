"""Stages, hooks, servers and a person, all writing at once."""

import json
import random
import subprocess
import time
from collections import Counter
from functools import partial

import ambient_home as ambient
import hook_client
import mcp_client
import pytest
from faults import Disk, Forked, show_life
from nodes import nodes
from notes import archived, bullets, note
from rules import make_project
from trials import SEED, TORTURE

from total_recall.core.workspace.disk import locked

ROUNDS = 60 if TORTURE else 3
STAGES = (
    ["observer"],
    ["reflector"],
    ["dream"],
    ["index"],
    ["compile"],
    ["sensor-sweep"],
    ["rumination", "scheduled_morning"],
)


def append(path, line):
    subprocess.run(["sh", "-c", 'echo "$1" >> "$0"', path, line], check=True)


def with_line(path, line):
    """Under the first date, where an append would never put it."""
    head, date, rest = path.read_text().partition("Date: ")
    return head + date + rest.replace("\n", f"\n{line}\n", 1) if date else f"{head}{line}\n"


def save_in_place(path, line):
    path.write_text(with_line(path, line))


def save_by_rename(path, line):
    copy = path.with_name("observations.md~")
    copy.write_text(with_line(path, line))
    copy.replace(path)


def notes_of(home):
    lines = bullets(home.observations.read_text() + archived(home))
    return [line for line in lines if "dc:type=hook" not in line]


class Crowd:
    """Each writer stores made-up words, and returns only once it is told that they are stored."""

    def __init__(self, cli, home):
        self._cli, self._home = cli, home
        self._chooser = random.Random(SEED)
        self._stop = home.folder / "stop"
        self.words = {}

    def run(self, writers):
        """Returns how many runs the stages made meanwhile."""
        self.words = {name: [self._word() for _ in range(ROUNDS)] for name in writers}
        stages = [Forked(partial(self._repeat, stage)) for stage in STAGES]
        writing = [Forked(partial(self._write, writers[name], name)) for name in writers]
        try:
            assert [process.result() for process in writing] == [True] * len(writers)
        finally:
            self._stop.touch()
        return sum([process.result() for process in stages])

    def _word(self):
        return "".join(self._chooser.choices("bdfgklmnprtvz", k=12))

    def _write(self, writer, name):
        for word in self.words[name]:
            writer(word)
            show_life()
            time.sleep(self._chooser.uniform(0, 0.05))
        return True

    def _repeat(self, stage):
        if stage == ["sensor-sweep"]:  # late enough to prune the bus while others append to it
            self._home.set_clock(ambient.at(days=30))
        runs = 0
        while not (runs and self._stop.exists()):
            self._cli.ok(*stage)
            show_life()
            runs += 1
            time.sleep(self._chooser.uniform(0, 1))
        return runs


def test_every_acknowledged_write_is_there_once(cli, home, count):
    home.write("config/aie.yaml", "")
    home.configure(reflector={"word_threshold": 60}, recall={"mode": "keyword"})
    cli.ok("compile", "--project", make_project(home, {"AGENTS.md": ""}), "--personal", "--connect")
    cli.ok("observer", home.say("We chose Postgres for billing."))
    agent, bus = hook_client.Agent(home), home.memory / "events/bus.jsonl"

    def event(word):
        return json.dumps(ambient.event(word, 0.7, timestamp=ambient.at()))

    def end_turn(word):
        agent.write(f"We decided to use {word} for {word[::-1]}.")
        hook_client.run_hook("claude-code", input=agent.event("Stop"))

    def edit(word):
        way = random.Random(word).choice([append, save_in_place, save_by_rename])
        if way is append:
            append(home.observations, note(word))
        else:  # without the lock, an editor can overwrite what it never saw
            with locked(home.memory / "state/locks/write.lock"):
                way(home.observations, note(word))

    crowd = Crowd(cli, home)
    runs = crowd.run(
        {
            "hook": end_turn,
            "person": edit,
            "remember": lambda word: cli.ok("remember", "--rule", word),
            "mcp one": mcp_client.Agent(agent.folder, "codex").capture,
            "mcp two": mcp_client.Agent(agent.folder, "gemini").capture,
            "emit": lambda word: cli.ok("emit", input=event(word)),
            ">>": lambda word: append(bus, event(word)),
            "forget": lambda word: cli.ok("forget", "--query", word, "--yes"),
        }
    )
    hook_client.settle(home)
    hook_client.wait_for_helper_to_leave(home)
    cli.ok("observer")
    while cli.ok("rumination", "scheduled_morning") != "Nothing new.\n":
        pass

    def assert_once(texts, *writers):
        words = [word for writer in writers for word in crowd.words[writer]]
        found = Counter(word for text in texts for word in words if word in text)
        assert found == Counter(words)

    assert_once([one["text"] for one in home.records("memory/sessions/*.jsonl")], "hook")
    assert_once(notes_of(home), "hook", "person")
    assert_once([node.body for node in nodes().values()], "remember", "mcp one", "mcp two")
    assert_once([one["id"] for one in home.records("memory/events/*.jsonl")], "emit", ">>")
    assert_once(ambient.contents(home), "emit", ">>")
    for word in crowd.words["mcp one"]:
        assert len(cli.data("recall", word, "--all-projects", "--kind=node")) == 1
    count("writes at once", ROUNDS * (len(crowd.words) - 1))
    count("runs of stages among them", runs)


class Editor(Disk):
    """A person saves, with no lock, just before one of our calls."""

    def __init__(self, at, save):
        super().__init__(at)
        self._save = save

    def strike(self, write_half):
        self._save()


@pytest.mark.parametrize("name", ["observer", "reflector", *["dream", "undo"] * TORTURE])
def test_a_save_at_any_point_of_a_commit_is_kept(trial_of, home, count, name):
    trial, line = trial_of(name), note("Written by hand.")
    calls = trial.trace().calls
    wanted = sorted([*notes_of(home), line])
    for number, call in enumerate(calls):
        for way in (append, save_in_place, save_by_rename):
            # No check can stand between these two renames; docs/reference/workspace.md says so.
            is_blind = way is save_by_rename and call == ("rename", home.observations)
            is_near = call.path.parent == home.memory and "observations" in call.path.name
            if (TORTURE or is_near) and not is_blind:
                with trial.attempt(f"{way.__name__} before {call}"):
                    editor = Editor(number, partial(way, home.observations, line))
                    assert trial.start(editor.install).result().code == 0
                    assert sorted(notes_of(home)) == wanted
                count("saves by hand during a commit")
    trial.conclude()


def test_a_line_is_kept_whose_writer_opened_the_file_before_it_was_replaced(trial_of, home):
    trial = trial_of("reflector")
    trial.reset()
    late = 'exec 3>> "$0"; echo; while [ /dev/fd/3 -ef "$0" ]; do :; done; sleep 0.1; echo "$1" >&3'
    command = ["sh", "-c", late, home.observations, note("Written late.")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert trial.run().code == 0
    assert home.observations.read_text().count("Written late.") == 1
