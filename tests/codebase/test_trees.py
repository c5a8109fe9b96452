"""What the code graph and the wiki share, tried with an index that only keeps each text."""

import os
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from total_recall.codebase.tree import Kind, Tree
from total_recall.codebase.walking import tops_near
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import open_workspace

TEXTS = Kind(
    "texts",
    "CREATE TABLE texts (file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE, text)",
    1,
    (".txt",),
    100,
    lambda db, number, file, text: db.execute("INSERT INTO texts VALUES (?, ?)", (number, text)),
)


def tree(kind=TEXTS, **options):
    return Tree(open_workspace(**options), kind)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def git(*arguments):
    identity = ["-c", "user.name=Example", "-c", "user.email=a@example.com"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


def stored(kind=TEXTS):
    query = "SELECT path, text FROM files JOIN texts ON file = number"
    rows = tree(kind).database.read(lambda db: db.execute(query).fetchall())
    return {os.path.relpath(path): text for path, text in rows}


def test_only_what_changed_is_read_again(home):
    write({f"p/{name}.txt": name for name in ("same", "touched", "edited", "gone")})
    assert tree().refresh(["p"]).text == "Indexed 4 files: 4 new."
    before = os.stat("p/edited.txt")
    write({"p/edited.txt": "EDITED", "p/new.txt": "new"})
    os.utime("p/edited.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    os.utime("p/touched.txt", (1, 1))
    os.remove("p/gone.txt")
    assert tree().refresh().text == "Indexed 4 files: 1 new, 1 changed, 2 unchanged, 1 removed."
    assert sorted(stored().values()) == ["EDITED", "new", "same", "touched"]
    snapshot = home.snapshot()
    assert tree(TEXTS._replace(add=None)).refresh(["p"]).data["unchanged"] == 4
    assert home.snapshot() == snapshot


RULES = r"""
    a.txt /a.txt !a.txt b b/ /b !b !b/ b/* b/** !b/c b/c/ **/c **/c/a.txt b/**/a.txt * !*/ !*.txt
    *.txt ?.txt [a-c] [^a].txt [!b] \#.txt #.txt \!.txt !/c/b */a.txt ** **/ !**/b/**
    [[:alpha:]].txt \*.txt [ /
""".split()  # noqa: SIM905


def test_ignore_rules_agree_with_git(home):
    folders = ["", "b/", "c/", "b/c/", "c/b/", "b/c/b/"]
    write({f"p/{folder}{name}.txt": "" for folder in folders for name in "ad#!*"})
    git("init", "p")
    chance = random.Random(1)
    for _ in range(60):
        places = ("p/.gitignore", "p/b/.gitignore", "p/.git/info/exclude")
        rules = {place: "  \n".join(chance.sample(RULES, 3)) for place in places}
        write(rules)
        tree().refresh(["p"])
        listed = git("-C", "p", "ls-files", "-zo", "--exclude-standard", "*.txt").decode()
        assert set(stored()) == {f"p/{name}" for name in listed.split("\0") if name}, rules


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ignore_files_count_outside_a_repository_however_saved(home, encoding):
    write({"p/.gitignore": "a.txt\r\nb.txt\r\n".encode(encoding), "p/a.txt": "", "p/b.txt": ""})
    write({"p/c.txt": "", "p/node_modules/d.txt": "", "p/env/pyvenv.cfg": "", "p/env/e.txt": ""})
    tree().refresh(["p"])
    assert list(stored()) == ["p/c.txt"]


@pytest.mark.parametrize("rule", ["vendor", "vendor/*", "*", "vendor/**"])
def test_a_named_folder_is_read_though_a_parent_ignores_it(home, rule):
    git("init", "p")
    write({"p/.gitignore": rule, "p/vendor/lib/a.txt": ""})
    tree().refresh(["p/vendor/lib"])
    tree().refresh(["p"])
    assert list(stored()) == ["p/vendor/lib/a.txt"]
    tree().drop("p/vendor/lib")
    assert not stored()


def test_a_subfolder_inherits_rules_and_outlives_its_own_root(home):
    git("init", "p")
    write({"p/.gitignore": "made.txt", "p/src/made.txt": "", "p/src/a.txt": "", "p/src2/b.txt": ""})
    tree().refresh(["p/src"])
    assert list(stored()) == ["p/src/a.txt"]
    tree().refresh(["p"])
    assert tree().drop("p/src").data["removed"] == 0
    assert tree().refresh(["p/src2/b.txt"]).data["files"] == 1
    assert tree().drop("p").data["removed"] == 1
    with pytest.raises(BadUsage, match=r"these are: .*b\.txt"):
        tree().drop("p")


def test_odd_files_are_skipped_and_counted(home):
    write({"secret/s.txt": "secret", "p/big.txt": "x" * 101, "p/binary.txt": b"\0\1"})
    write({"p/wide.txt": "é\r\n".encode("utf-16")})
    write({os.fsdecode(b"p/\xff.txt"): "1", os.fsdecode(b"p/\xfe.txt"): "2"})
    os.symlink("../secret", "p/folder")
    os.symlink("../secret/s.txt", "p/link.txt")
    os.symlink(".", "p/loop")
    os.mkfifo("p/pipe.txt")
    for _ in range(2):
        assert tree().refresh(["p"]).data["skipped"] == {"binary": 1, "oversized": 1}
    assert sorted(stored().values()) == ["1", "2", "é\n"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
def test_an_unreadable_file_is_tried_again_once_it_can_be_read(home):
    write({"p/a.txt": "a"})
    os.chmod("p/a.txt", 0)
    assert tree().refresh(["p"]).data["skipped"] == {"unreadable": 1}
    os.chmod("p/a.txt", 0o600)
    assert tree().refresh().data["files"] == 1


@pytest.mark.parametrize("harm", ["deleted", "garbage", "cut", "one page", "older"])
def test_a_lost_index_is_rebuilt_for_every_root(home, harm):
    write({"p/a.txt": "a", "q/b.txt": "b"})
    tree(TEXTS._replace(version=0) if harm == "older" else TEXTS).refresh(["p", "q"])
    path = tree().database.path
    if harm == "deleted":
        shutil.rmtree(path.parent)
    elif harm == "one page":
        path.write_bytes(path.read_bytes()[:-4096] + b"x" * 4096)
    elif harm != "older":
        path.write_bytes(b"garbage" * 999 if harm == "garbage" else path.read_bytes()[:5000])
    assert not stored()
    tree().refresh(["p"])
    assert stored() == {"p/a.txt": "a", "q/b.txt": "b"}


def test_a_dry_run_counts_and_writes_nothing(home):
    for name in "ab":
        write({f"p/{name}.txt": ""})
        before = home.snapshot()
        assert re.match(r"Would index .*: 1 new", tree(dry_run=True).refresh(["p"]).text)
        assert home.snapshot() == before
        tree().refresh(["p"])


def test_writers_at_once_lose_nothing(home):
    write({f"p{n}/a.txt": "" for n in range(6)})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: tree().refresh([f"p{n}"]), range(6)))
    assert len(stored()) == len(tree().roots()) == 6


def test_excluded_projects_are_left_out_also_afterwards(home):
    write({"p/a.txt": "", "p/client/b.txt": "confidential"})
    tree().refresh(["p"])
    home.configure(privacy={"exclude_projects": ["client"]})
    assert "p/client/b.txt" not in stored()
    with pytest.raises(BadUsage, match="exclude_projects"):
        tree().refresh(["p/client/b.txt"])
    tree().refresh()
    assert list(stored()) == ["p/a.txt"]
    assert b"confidential" not in tree().database.path.read_bytes()


def test_a_folder_sees_its_own_checkout_or_else_the_projects(home):
    write({"p/src/a.txt": "", "plain/sub/b.txt": ""})
    git("init", "p")
    git("-C", "p", "add", ".")
    git("-C", "p", "commit", "-m", "First")
    git("-C", "p", "worktree", "add", "inner")
    git("-C", "p", "worktree", "add", "../outer")
    tree().refresh(["p", "plain"])

    def near(folder):
        return [
            os.path.relpath(top) for top in tree().database.read(lambda db: tops_near(db, folder))
        ]

    assert len(stored()) == 2
    assert near("p/src") == near("outer") == ["p"]
    assert near("plain/sub") == ["plain"]
    tree().refresh(["outer"])
    assert near("outer") == ["outer"]
