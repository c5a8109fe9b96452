"""Any order of remember, dream, undo, forget and sync on two machines, beside a model of it."""

import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from machines import Machine, git
from notes import archived, bullets
from properties import IS_LONG, examples

WORDS = [f"{a}{b}ix" for a in ("zan", "quo", "vel", "myr", "kesh") for b in ("tob", "dru", "plam")]
SENTENCES = {
    "rule": "Never deploy {} without a review.",
    "decision": "We decided to buy clay from {}.",
    # Each replaces the one before it.
    "code": "The locker code is {}.",
}
sides = st.sampled_from(["desk", "laptop"])
picks = st.integers(0, 20)


class Memory(NamedTuple):
    word: str  # in no other sentence
    sentence: str
    kind: str  # "node" if remembered, "observation" if said to an agent


@dataclass
class Knowledge:
    held: set = field(default_factory=set)
    forgotten: set = field(default_factory=set)

    def learn(self, other):
        self.forgotten |= other.forgotten
        self.held = {each for each in self.held | other.held if each.word not in self.forgotten}


class TwoMachines(RuleBasedStateMachine):
    def __init__(self, parent):
        super().__init__()
        folder = Path(tempfile.mkdtemp(dir=parent))
        git(folder, "init", "--bare", "remote.git")
        self.now = datetime(2031, 4, 8, 9, tzinfo=UTC)
        self.machines = {side: Machine(folder / side) for side in ("desk", "laptop")}
        self.knows = {side: Knowledge() for side in (*self.machines, "remote")}
        self.said = []
        self.wait(minutes=1)
        for machine in self.machines.values():
            machine.write("config/aie.yaml", "reflector: {word_threshold: 10}\n")
            machine("sync", "--remote", folder / "remote.git")

    def wait(self, **span):
        self.now += timedelta(**span)
        self.machines["desk"].set_clock(self.now.isoformat())

    def store(self, side, memory):
        self.wait(minutes=1)
        if memory.kind == "node":
            self.machines[side].remember(memory.sentence)
        else:
            self.machines[side].tell(memory.sentence)
        self.knows[side].held.add(memory)
        self.said.append(memory)

    @initialize(form=st.sampled_from(list(SENTENCES)))
    def start_with_something_shared(self, form):
        self.remember("desk", form, "observation")
        self.remember("desk", "code", "node")
        self.sync("desk")
        self.sync("laptop")
        self.consolidate("laptop", 200, "dream")

    @precondition(lambda self: len(self.said) < len(WORDS))
    @rule(
        side=sides,
        form=st.sampled_from(list(SENTENCES)),
        kind=st.sampled_from(["node", "observation"]),
    )
    def remember(self, side, form, kind):
        word = str(7741001 + len(self.said)) if form == "code" else WORDS[len(self.said)]
        self.store(side, Memory(word, SENTENCES[form].format(word.title()), kind))

    @rule(side=sides, pick=picks, kind=st.sampled_from(["node", "observation"]))
    def repeat(self, side, pick, kind):
        memory = self.said[pick % len(self.said)]
        if not any(memory.word in each.forgotten for each in self.knows.values()):
            self.store(side, memory._replace(kind=kind))

    @rule(side=sides, days=st.sampled_from([200, 1]), stage=st.sampled_from(["dream", "reflector"]))
    def consolidate(self, side, days, stage):
        self.wait(days=days)
        self.machines[side](stage)

    @rule(side=sides)
    def undo(self, side):
        self.wait(minutes=1)
        self.machines[side]("undo")

    @rule(side=sides, pick=picks, by_query=st.booleans())
    def forget(self, side, pick, by_query):
        machine, held = self.machines[side], sorted(self.knows[side].held)
        if held:
            self.wait(minutes=1)
            word, _, kind = held[pick % len(held)]
            ids = [
                found["id"] for found in machine.found(word, kind) if word in found["text"].lower()
            ]
            machine("forget", f"--query={word}" if by_query or not ids else ids[0], "--yes")
            self.knows[side].learn(Knowledge(forgotten={word}))

    @rule(side=sides)
    def sync(self, side):
        self.wait(minutes=1)
        self.machines[side]("sync")
        self.knows[side].learn(self.knows["remote"])
        self.knows["remote"].learn(self.knows[side])

    @rule()
    def converge(self):
        """Two rounds, since a forget that finds more copies sends their ids back."""
        for side in 2 * ("desk", "laptop"):
            self.sync(side)
        desk, laptop = self.machines.values()
        assert desk.exported() == laptop.exported()
        codes = [each for each in self.said if each.kind == "node" and each.word.isdigit()]
        in_force = [body for body in desk.in_force() if "locker" in body]
        assert codes[-1] not in self.knows["desk"].held or in_force == [codes[-1].sentence]

    @invariant()
    def nothing_is_lost_or_doubled(self):
        for side, machine in self.machines.items():
            notes = bullets(machine.read("memory/observations.md") + archived(machine))
            ids = [line.split("dc:id=")[1].split()[0] for line in notes if "dc:id=" in line]
            assert len(ids) == len(set(ids))
            messages = [record["text"] for record in machine.records("memory/sessions/*.jsonl")]
            nodes = machine.nodes().values()
            for memory in self.knows[side].held:
                if memory.kind == "node":
                    copies = [node for node in nodes if node.body == memory.sentence]
                    assert copies
                    assert memory.word.isdigit() or sum(node.is_active for node in copies) == 1
                else:
                    assert 1 <= messages.count(memory.sentence) <= self.said.count(memory)
                    assert any(memory.sentence in line for line in notes)

    @invariant()
    def what_is_forgotten_is_in_no_file(self):
        for side, machine in self.machines.items():
            for word in self.knows[side].forgotten:
                assert machine.holders(word) == []


def test_what_one_forgets_the_other_cannot_undo(tmp_path):
    """An order that the quick profile may not reach."""
    pair = TwoMachines(tmp_path)
    pair.start_with_something_shared("decision")
    assert WORDS[0].title() in archived(pair.machines["laptop"])
    pair.forget("desk", 1, by_query=False)
    pair.converge()
    pair.undo("laptop")
    assert pair.knows["laptop"].forgotten == {WORDS[0]}
    pair.nothing_is_lost_or_doubled()
    pair.what_is_forgotten_is_in_no_file()


def test_any_order(tmp_path):
    run_state_machine_as_test(
        lambda: TwoMachines(tmp_path),
        settings=examples(2, stateful_step_count=30 if IS_LONG else 7),
    )
