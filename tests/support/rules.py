"""Nodes and repositories for the tests of compiling."""

import os
from contextlib import contextmanager

import yaml


def write_node(home, id, body, category="invariants", **front):
    text = f"---\n{yaml.safe_dump(front)}---\n{body}\n" if front else body
    return home.write(f"memory/vault/{category}/{id}.md", text)


def make_project(home, files=(), name="shop"):
    folder = home.folder / name
    (folder / ".git").mkdir(parents=True)
    for path, text in dict(files).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def tree(folder):
    """Everything below a folder, with each file's bytes."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def items(path):
    return [line[2:] for line in path.read_text().splitlines() if line.startswith("- ")]


@contextmanager
def on_schedule():
    os.environ["TOTAL_RECALL_SCHEDULED"] = "1"
    yield
    del os.environ["TOTAL_RECALL_SCHEDULED"]
