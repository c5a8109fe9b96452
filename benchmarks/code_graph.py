"""The code graph on real packages: how right its definitions are, and what a re-index costs."""

import ast
import importlib.metadata
import importlib.util
import json
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.harness import Scratch, scratch

PYTHON_PACKAGES = ("click", "httpx")
NPM_PACKAGE = "eslint@9.17.0"
ROUNDS = 3
# Times the work alone, in a new process that has loaded what every command loads.
TIMED = """
import sys, time
from total_recall.codebase.graph.tables import code_tree
from total_recall.core.workspace.home import open_workspace
tree = code_tree(open_workspace())
started = time.perf_counter()
tree.refresh(sys.argv[1:])
print(time.perf_counter() - started)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folders = [installed(name, Path(temporary)) for name in PYTHON_PACKAGES]
        folders += fetched(Path(temporary))
        with scratch() as home:
            for folder in folders:
                describe(home, folder)
        for group in (*([folder] for folder in folders), folders):
            print(f"\n{' + '.join(folder.name for folder in group)}")
            time_indexing(group)


def installed(name: str, into: Path) -> Path:
    """A copy, so that no repository around the environment plays a part."""
    source = importlib.util.find_spec(name).submodule_search_locations[0]
    copy = into.resolve() / f"{name}-{importlib.metadata.version(name)}"
    shutil.copytree(source, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


def fetched(into: Path) -> list[Path]:
    asking = ["npm", "pack", NPM_PACKAGE, "--silent", "--ignore-scripts", "--cache", "cache"]
    try:
        done = subprocess.run(
            asking, cwd=into, check=True, capture_output=True, text=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError) as error:
        print(f"{NPM_PACKAGE} is left out: {error}")
        return []
    archive = into.resolve() / done.stdout.strip()
    with tarfile.open(archive) as packed:
        for member in packed:
            target = (archive.with_suffix("") / member.name).resolve()
            if member.isfile() and target.is_relative_to(archive.with_suffix("")):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(packed.extractfile(member).read())
    return [archive.with_suffix("")]


def describe(home: Scratch, folder: Path) -> None:
    print(f"{folder.name}: {home.run('code', 'index', folder).output.strip()}", end=" ")
    listed = home.run("code", "list", folder, "--limit", 10**6, "--json").output
    symbols = json.loads(listed)["data"]["symbols"]
    print(f"{len(symbols):,} symbols.")
    ours = Counter((one["path"], one["qualified_name"], one["line"]) for one in symbols)
    if theirs := Counter(
        (str(path), *found)
        for path in folder.rglob("*.py")
        for found in definitions(ast.parse(path.read_bytes()))
    ):
        both = (ours & theirs).total()
        print(
            f"  by file, qualified name and line: {both / theirs.total():.2%} of ast's "
            f"{theirs.total():,} are found, and {both / ours.total():.2%} of ours are ast's"
        )


def definitions(node: ast.AST, prefix: str = "") -> list[tuple[str, int]]:
    found = []
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        found.append((prefix + node.name, node.lineno))
        prefix += f"{node.name}."
    return found + [
        one for child in ast.iter_child_nodes(node) for one in definitions(child, prefix)
    ]


def time_indexing(folders: list[Path]) -> None:
    commands, work = [], []
    with scratch() as home:
        for _ in range(ROUNDS):
            shutil.rmtree(home.workspace / "memory/derived", ignore_errors=True)
            commands.append([home.run("code", "index", *folders).seconds for _ in range(2)])
            shutil.rmtree(home.workspace / "memory/derived")
            timed = [sys.executable, "-c", TIMED, *map(str, folders)]
            work.append([float(home.execute(timed).output) for _ in range(2)])
    for label, pairs in (("whole command", commands), ("without start-up", work)):
        first, again = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(
            f"  {label:17} first {first * 1000:6.0f} ms, unchanged {again * 1000:5.1f} ms, "
            f"ratio {again / first:.3f}"
        )


if __name__ == "__main__":
    main()
