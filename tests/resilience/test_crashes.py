"""Every way of writing meets every kind of fault, and runs again. trials.py is the judge.

`make test` takes a seeded sample of the rows and of their points; `make torture` takes them all.
"""

import random
import time
from functools import partial
from pathlib import Path

import click
import pytest
from cron import Cron
from fastapi.routing import iter_route_contexts
from faults import BadBlock, Death, Forked, NoSpace, SmallDisk, TornWrite, obey_permissions
from notes import archived
from scenarios import SCENARIOS
from trials import SEED, TORTURE, is_disposable

from total_recall.core.workspace.committer import Committer
from total_recall.core.workspace.plan import Append
from total_recall.interfaces.cli.main import root
from total_recall.interfaces.mcp.tools import ADVANCED_TOOLS, TOOLS
from total_recall.interfaces.web.server import make_app
from total_recall.interfaces.web.site import Site

WITHOUT_A_ROW = {
    "brief": "it sends, and writes nothing",
    "mcp": "each of its tools has one",
    "run": "it only starts the stages",
    "setup": "its steps have theirs: connect, observer and schedule",
    "tick": "it only starts the stages",
    "watch": "it only starts the observer",
    "POST /api/search": "it only reads",
    "POST /mcp": "each of its tools has one",
}
# Whoever holds one of these waits only for those after it, so nothing can deadlock.
LOCK_ORDER = """
    connect tokens sync observer reflector dream research index compile sensor-sweep rumination
    ambient-actions preconscious-select emergency-surface buffer-inject publish archive
    consolidation vault checkouts prepare code-writer wiki-writer index-writer panel lock write
""".split()  # noqa: SIM905
ALWAYS = ("observer: with a model", "reflector", "forget: by id", "disconnect", "emergency-surface")
KILLS_PER_ROW = -(-1000 // len(SCENARIOS)) if TORTURE else 2


def sample(items, size, purpose):
    items = list(items)
    chooser = random.Random(f"{SEED} {purpose}")
    return items if TORTURE else chooser.sample(items, min(size, len(items)))


def faults_at(calls):
    for number, call in enumerate(calls):
        kinds = (Death, BadBlock, TornWrite, NoSpace) if call.name == "write" else (Death, BadBlock)
        yield from ((kind, number) for kind in kinds)


def inject(trial, calls, faults, count):
    for kind, number in faults:
        with trial.attempt(f"{kind.__name__} at call {number}, {calls[number]}"):
            outcome = trial.start(kind(number).install).result()
            assert (outcome is None) == issubclass(kind, Death)
            if outcome:
                trial.check_report(outcome, kind.message)
            trial.run_again_and_judge()
        count(f"faults: {kind.__name__}")
    trial.conclude()


def out_of_order(lock_pairs):
    """Only its own process ever waits for the lock of a run, so that one has no rank."""
    ranked = [
        [path.stem for path in pair]
        for pair in lock_pairs
        if "." not in pair[0].stem + pair[1].stem
    ]
    return [pair for pair in ranked if pair != sorted(set(pair), key=LOCK_ORDER.index)]


def writing_commands(command, path=()):
    is_group = isinstance(command, click.Group)
    writes = any(option.name == "dry_run" and not option.hidden for option in command.params)
    if writes and (not is_group or command.invoke_without_command):
        yield " ".join(path)
    for name in command.list_commands(None) if is_group else ():
        yield from writing_commands(command.get_command(None, name), (*path, name))


def test_every_command_tool_and_route_that_writes_has_a_row(home):
    tools = [name for name, tool in (TOOLS | ADVANCED_TOOLS).items() if tool.effect != "reads"]
    routes = [
        f"{method} {route.path}"
        for route in iter_route_contexts(make_app(Site(home.root), None).routes)
        for method in route.methods or ()
        if method not in ("GET", "HEAD")
    ]
    writers = {*writing_commands(root), *(f"mcp {name}" for name in tools), *routes}
    rows = {name.partition(":")[0] for name in SCENARIOS}
    assert writers - rows == WITHOUT_A_ROW.keys()


@pytest.mark.parametrize("name", sorted({*ALWAYS, *sample(SCENARIOS, 10, "faults")}))
def test_a_fault_at_each_call(trial_of, count, name):
    trial = trial_of(name)
    calls, lock_pairs = trial.trace()
    assert not out_of_order(lock_pairs)
    faults = [
        (kind, number)
        for kind, number in faults_at(calls)
        if TORTURE or not is_disposable(calls[number].path)
    ]
    inject(trial, calls, sample(faults, 3, name), count)
    count("rows")
    count("calls", len(calls))


@pytest.mark.parametrize("name", sample(SCENARIOS, 3, "kills"))
def test_a_kill_at_a_random_moment(trial_of, count, name):
    trial, chooser = trial_of(name), random.Random(f"{SEED} {name}")
    trial.reset()
    run, began = trial.start(), time.monotonic()
    run.result()
    span, landed = time.monotonic() - began, 0
    while landed < KILLS_PER_ROW:
        delay = chooser.uniform(0, span)
        with trial.attempt(f"killed after {delay:.4f} s"):
            if trial.start().kill_after(delay).result():
                span = (span + delay) / 2
                count("kills that came too late")
                continue
            landed += 1
            count("kills that landed")
            count("kills that landed after a file had changed", trial.has_begun())
            trial.run_again_and_judge()
    trial.conclude()


@pytest.mark.parametrize("name", sample(SCENARIOS, 2, "full"))
def test_a_full_disk(trial_of, home, count, name):
    trial = trial_of(name)
    causes = (
        NoSpace.message,
        "disk is full",
        "File too large",
        "disk I/O error",
        "Out of diskspace",
    )
    with SmallDisk(home.folder) as disk:
        for free_pages in sample((0, 1, 2, 3, 4, 6, 8, 12, 24, 40), 3, name):
            with trial.attempt(f"{free_pages} pages are free"):
                outcome = trial.start(partial(disk.fill, free_pages)).result()
                disk.make_room()
                trial.check_report(outcome, *causes)
                trial.run_again_and_judge()
                count("full disks" if disk.is_real else "limits on the size of files")
                count("full disks that stopped the command", outcome.code != 0)
    trial.conclude()


@pytest.mark.parametrize("name", sample(SCENARIOS, 2, "read-only"))
def test_a_read_only_folder(trial_of, home, count, name):
    trial = trial_of(name)
    written = {call.path.parent for call in trial.trace().calls if call.name != "fsync"}
    trial.reset()
    folders = [path for path in sorted(written) if path.is_relative_to(home.folder)]
    for folder in sample(filter(Path.is_dir, folders), 3, name):
        with trial.attempt(f"{folder} is read-only"):
            mode = folder.stat().st_mode
            folder.chmod(0o500)
            outcome = trial.start(obey_permissions).result()
            folder.chmod(mode)
            trial.check_report(outcome, "cannot write to", "Permission denied", "readonly")
            trial.run_again_and_judge()
            count("read-only folders")
            count("read-only folders that stopped the command", outcome.code != 0)
    trial.conclude()


@pytest.mark.parametrize(
    ("owner", "method", "broken"),
    [
        (Committer, "_needs_journal", lambda *_: False),
        (Append, "resume", Append.apply),
    ],
    ids=["no journal", "appending twice"],
)
def test_the_judge_notices_a_broken_journal(trial_of, home, monkeypatch, owner, method, broken):
    monkeypatch.setattr(owner, method, broken)
    trial = trial_of("observer: with a model")
    calls = trial.trace().calls
    last_note = max(n for n, call in enumerate(calls) if call == ("write", home.observations))
    with pytest.raises(AssertionError, match=r"wanted\n\+\+\+ found"):
        inject(trial, calls, [(Death, last_note), (Death, last_note + 1)], lambda *_: None)


@pytest.mark.parametrize("name", ["observer", "reflector"])
def test_a_line_added_between_a_crash_and_the_next_run_is_kept(trial_of, home, name):
    def lines():
        return sorted(filter(None, (home.observations.read_text() + archived(home)).splitlines()))

    trial = trial_of(name)
    calls = trial.trace().calls
    wanted = sorted([*lines(), "Added by hand"])
    touching = [n + 1 for n, call in enumerate(calls) if "observations" in str(call.path)]
    for number in sample(touching, 3, name):
        with trial.attempt(f"killed at call {number}"):
            trial.start(Death(number).install).result()
            with home.observations.open("a") as file:
                file.write("Added by hand\n")
            assert trial.run(second=True).code == 0
            assert lines() == wanted
    trial.conclude()


def test_crontab_gets_its_whole_table_even_if_we_die_while_it_runs(cli, home):
    cron = Cron(home.folder / "cron")
    cron.table.write_text("0 8 * * * water-plants\n" * 10_000)  # more than a pipe holds
    program = home.folder / "cron/crontab"
    program.write_text(program.read_text().replace("-) cat", "-) kill -9 $PPID; cat"))
    assert Forked(lambda: cli("schedule", "install")).result() is None
    assert cron.table.read_text().count("water-plants") == 10_000
    assert cron.line()
