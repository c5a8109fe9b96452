"""Past a limit comes a clear refusal, within a memory cap, and nothing is lost."""

import json
import os
import resource
import sys
import traceback
import warnings
from pathlib import Path

import pytest
import zstandard
from plugin_helpers import install, make_plugin, publish

from total_recall.interfaces.cli.main import root

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

MB = 2**20
ROOM = 600 * MB
HUGE = 8000 * MB
ENDLESS = "/dev/zero"
CHAT = '{"role": "user", "content": "The kiln is in the shed."}\n'
AIDER = "# aider chat started at 2031-04-07 09:00:00\n"
WORKSPACE = ".total-recall"


def capped(args, stdin=os.devnull, largest_file=None):
    """The exit status and output of a command in a child, which may grow by `ROOM` at most."""
    output = Path("output").absolute()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about threads
        child = os.fork()
    if not child:
        status = 99
        try:
            _enter_child(stdin, output)
            if largest_file:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
            root.main(args.split() if isinstance(args, str) else args)
        except SystemExit as end:
            status = end.code
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status, output.read_text()


def _enter_child(stdin, output):
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + ROOM, size + ROOM))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    os.dup2(os.open(stdin, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    sys.stdin = open(0)  # noqa: SIM115
    sys.stdout = sys.stderr = open(1, "w")  # noqa: SIM115


def grown(name, size, start=b""):
    """A file of this size, which takes no room on the disk."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(start.encode() if isinstance(start, str) else start)
    os.truncate(path, size)
    return path


def memory_of(home):
    files = (path for path in home.memory.rglob("*") if path.suffix in (".md", ".jsonl"))
    return {path: path.stat().st_size for path in files if "state" not in path.parts}


def assert_refused(home, args, words, stdin=os.devnull, statuses=(1, 2), largest_file=None):
    before = memory_of(home)
    status, output = capped(args, stdin, largest_file)
    assert status in statuses, output
    assert words in output
    assert "Traceback" not in output
    assert len(output) < 2000
    assert memory_of(home) == before


# The command, the least that it refuses, and what it says to that and to endless input.
STDIN = [
    ("remember -", 100_001, "limit is 100,000", "stdin is over the limit of 64 MB"),
    ("interrupt -", 1001, "limit is 1,000", "stdin is over the limit of 1 MB"),
    ("emit", 64 * MB + 1, "limit of 64 MB", "stdin is over the limit of 64 MB"),
    ("recall --batch --mode keyword", 64 * 1024 + 1, "limit is 64 KB", "limit of 32 MB"),
    ("decide Spam? --fallback no --input -", 50_000, "limit is 50,000", "over 50,000"),
    ("command create big --risk none --description Big", MB + 1, "1 MB", "not a text file"),
    ("mcp", 32 * MB + 1, "limit of 32 MB", "limit of 32 MB"),
]


@pytest.mark.parametrize(("args", "size", "just", "far"), STDIN, ids=[row[0] for row in STDIN])
def test_stdin(home, args, size, just, far):
    if args == "mcp":
        import total_recall.interfaces.mcp.server  # noqa: F401  (once, not in each child)
    Path("input").write_bytes(b"#!/bin/sh\n#".ljust(size, b"a") if "big" in args else b"a" * size)
    assert_refused(home, args, just, stdin="input")
    assert_refused(home, args, far, stdin=ENDLESS)


def test_hook_exits_0_and_logs_why(home):
    for stdin in (grown("input", 8 * MB + 1), ENDLESS):
        assert_refused(home, "hook claude-code", "limit of 8 MB", stdin, statuses=(0,))
    logged = "".join(path.read_text() for path in home.root.glob("logs/hook*"))
    assert logged.count("over the limit of 8 MB") == 2


# The file, how it begins, the command that reads it, and its limit.
FILES = [
    (f"{WORKSPACE}/config/aie.yaml", "", "status", 256),
    (f"{WORKSPACE}/.env", "", "status", 256),
    (f"{WORKSPACE}/memory/observations.md", "", "reflector", 256),
    (f"{WORKSPACE}/memory/observations.md", "", "context", 256),
    (f"{WORKSPACE}/memory/2031-04-08.md", "", "export", 256),
    (f"{WORKSPACE}/memory/events/bus.jsonl", "", "rumination", 256),
    (f"{WORKSPACE}/memory/rumination/reminders.jsonl", CHAT.encode("utf-16"), "export", 256),
    (f"{WORKSPACE}/memory/vault/facts/big.md", "", "vault check", 1),
    ("chat.jsonl", CHAT.encode("utf-16"), "observer chat.jsonl", 256),
    ("aider.md", AIDER + "\n" * 200, "observer aider.md", 256),
    ("export.jsonl", "", "import export.jsonl", 256),
    ("CLAUDE.md", "", "compile --project . --agent claude-code", 256),
]


@pytest.mark.parametrize(("name", "start", "args", "megabytes"), FILES, ids=[r[2] for r in FILES])
def test_file_that_is_read_whole(cli, home, name, start, args, megabytes):
    cli.ok("remember", "--rule", "Never fire the kiln at night.")
    for size in (megabytes * MB + 1, HUGE):
        path = grown(name, size, start)
        assert_refused(home, args, f" {megabytes:,} MB")
        assert path.stat().st_size == size
    path.unlink()


@pytest.mark.parametrize("name", ["config/aie.yaml", ".env", "memory/observations.md"])
def test_file_that_never_ends(home, name):
    (home.root / name).unlink(missing_ok=True)
    (home.root / name).symlink_to(ENDLESS)
    assert_refused(home, "context", f"{name} is over the limit of 64 MB")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("config/aie.yaml", "#" * 1_000_001, "over 1 MB"),
        ("config/aie.yaml", "a: " + "[" * 101 + "]" * 101, "nested"),
        ("config/aie.yaml", "a: " + "[" * 400_000, "nesting depth"),
        (".env", "A=" + "a" * 100_000, "limit of 100 KB"),
    ],
    ids=["settings", "depth", "great depth", ".env"],
)
def test_settings(home, name, text, words):
    home.write(name, text)
    assert_refused(home, "status", words)


DECIDE = ["decide", "Which?", "--fallback", "a"]
# What is typed for a size, the least size that is refused, and what is said.
ARGUMENTS = {
    "topic": (lambda size: ["research", "add", "a" * size], 301, "300"),
    "notes": (lambda size: ["research", "add", "kilns", "--notes", "a" * size], 2001, "2,000"),
    "answer": (lambda size: [*DECIDE, "--choice=a", "--choice", "b" * size], 201, "200"),
    "scale": (lambda size: [*DECIDE, "--scale", f"1..{size}"], 102, "101"),
    "impact": (lambda size: ["code", "impact", "main", "--depth", str(size)], 21, "20"),
    "time": (lambda size: ["reminders", "add", "Call.", "9" * size], 201, "time"),
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_argument(home, name):
    typed, size, words = ARGUMENTS[name]
    for far in (1, 1000):
        assert_refused(home, typed(size * far), words)


def test_small_file_that_unpacks_to_a_huge_one(home):
    frame = zstandard.compress((b" " * 1023 + b"\n") * 2**14)
    Path("chat.jsonl.zst").write_bytes(zstandard.compress(CHAT.encode()) + frame * 5000)
    assert_refused(home, "observer chat.jsonl.zst", "limit of 1,000 times its size")


def test_connector_goes_on_past_a_huge_file_and_an_endless_program(home):
    grown(home.root / "health/data/2031-04-08.json", HUGE)
    on, event = {"enabled": True}, json.dumps({"type": "kiln_cooled"})
    commands = {"endless": f"cat {ENDLESS}", "sound": ["echo", event]}
    home.configure(connectors={"fitbit": on, "calendar": on | {"url": ENDLESS}})
    home.configure(connectors={"commands": commands})
    status, output = capped("sensor-sweep")
    assert status == 1
    assert [size for size in ("256 MB", "20 MB", "64 MB") if size not in output] == []
    assert "kiln_cooled" in home.read("memory/events/bus.jsonl")


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [
        ("plugin.yaml", 100_001, "100 KB"),
        ("plugin.yaml", HUGE, "over 10 MB"),
        ("word.txt", 10 * MB, "over 10 MB"),
        ("word.txt", HUGE, "over 10 MB"),
        ("run.sh", HUGE, "over 10 MB"),
        ("nodes/refunds.md", HUGE, "over 10 MB"),
    ],
)
def test_file_of_a_plugin(home, name, size, words):
    grown(make_plugin(Path("shop")) / name, size, "#" * 100_001)
    assert_refused(home, "plugin plan shop", words)


def test_small_repository_with_a_large_plugin(home):
    grown(make_plugin(home.folder / "shop") / "word.txt", 10 * MB)
    assert_refused(home, f"plugin plan {publish(home.folder / 'shop')}", "over 10 MB")


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (range(500), "over 500 files"),
        (range(5000), "over 500 files"),
        (["a" * 201], "a name to 200 bytes"),
        (["a/" * 200 + "a"], "a path to 400"),
    ],
    ids=["files", "many files", "name", "path"],
)
def test_names_in_a_plugin(home, names, words):
    make_plugin(Path("shop"), {f"skills/refunds/{name}": "" for name in names})
    assert_refused(home, "plugin plan shop", words)


def test_folders_of_a_plugin_that_nest_deeper_than_python_recurses(home):
    folder = make_plugin(Path("shop")) / "skills/refunds"
    for _ in range(1100):
        (folder := folder / "a").mkdir()
    try:
        assert_refused(home, "plugin plan shop", "a path to 400")
    finally:
        os.removedirs(folder)  # pytest's own clearing up recurses too


@pytest.mark.parametrize(
    "sizes", [(32 * MB + 1, 1), (HUGE, 1), (16 * MB, 16 * MB + 1)], ids=["one", "huge", "together"]
)
def test_files_that_a_command_pins(cli, home, sizes):
    install(cli, make_plugin(home.folder / "shop"))
    for name, size in zip(("word.txt", "run.sh"), sizes, strict=True):
        grown(home.root / "plugins/shop" / name, size)
    for args in ("orders", "command trust orders --yes"):
        assert_refused(home, args, " 32 MB")
    assert_refused(home, "plugin verify", "word.txt")


def test_command_that_grew(cli, home):
    cli.ok("command", "create", "big", "--risk=none", "--description=Big", input="#!/bin/sh\n")
    for size in (MB + 1, HUGE):
        os.truncate(home.root / "commands/machine/big", size)
        assert_refused(home, "big", "limit of 1 MB")


@pytest.mark.parametrize(("args", "name"), [("code index", "a.py"), ("wiki ingest", "a.md")])
def test_file_in_a_tree_is_skipped_and_counted(home, args, name):
    for size in (MB + 1, HUGE):
        grown(f"tree/{name}", size, "# Kilns\n" * 1000)
        assert_refused(home, f"{args} tree", "1 oversized", statuses=(0,))


def test_id_of_an_imported_node(home):
    node = {"kind": "node", "id": "a" * 201, "front_matter": {}, "body": "The kiln is in the shed."}
    Path("export.jsonl").write_text(f'{{"kind": "format", "version": 1}}\n{json.dumps(node)}\n')
    assert_refused(home, "import export.jsonl", 'line 2 was skipped: its "id" is too long')


def test_team_file(home):
    publish(shop := home.folder / "shop")
    grown(shop / ".total-recall-team/memory.jsonl", HUGE)
    assert_refused(home, "sync --project shop", "limit of 5 MB")


def test_skill_is_left_out(home):
    from mcp_client import Agent  # slow to load

    home.configure(mcp={"advanced_tools": True})
    for name, size in (("short", 256 * 1024), ("long", 256 * 1024 + 1)):
        text = f"---\ndescription: Go\n---\n{name}".ljust(size)
        home.write(home.folder / f".claude/skills/{name}/SKILL.md", text)
    assert Agent(home.folder / "shop").ok("skill_list") == "short: Go"


def test_no_room_for_a_temporary_file_is_said_plainly(home, monkeypatch):
    message = {"kind": "message", "timestamp": "2031-04-07T09:00:00Z", "text": "Clay. " * 100}
    lines = (json.dumps(message | {"id": f"m-{number}"}) for number in range(500))
    Path("export.jsonl").write_text("\n".join(lines))
    monkeypatch.setattr("total_recall.core.workspace.scratch._CACHE_KILOBYTES", 1)
    assert_refused(home, "import export.jsonl", "set TMPDIR", largest_file=50_000)


def test_running_out_of_memory_within_the_limits_is_said_plainly(home):
    path = grown("export.jsonl", ROOM // 3, "🏺")  # so that Python needs four bytes a character
    assert_refused(home, f"import {path}", "there is not enough memory")
