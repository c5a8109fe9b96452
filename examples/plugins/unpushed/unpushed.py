#!/usr/bin/env python3
"""List the repositories that have uncommitted or unpushed work.

UNPUSHED_FOLDERS names repositories or folders of them, separated by colons.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

DAY = 86400


def repositories():
    for written in filter(None, (os.environ.get("UNPUSHED_FOLDERS") or "~/code").split(":")):
        folder = Path(written).expanduser()
        if not folder.is_dir():
            sys.exit(f"{folder} is no folder; set UNPUSHED_FOLDERS in the workspace's .env")
        yield from (git.parent for git in (*folder.glob(".git"), *sorted(folder.glob("*/.git"))))


def git(repository, *arguments):
    # Without the lock, which would get in the way of the user's own git.
    command = ["git", "--no-optional-locks", "-C", repository, *arguments]
    return os.fsdecode(subprocess.run(command, capture_output=True, check=True).stdout)


def examine(repository):
    status = git(repository, "status", "--porcelain", "-z", "--no-renames")
    files = [repository / line[3:] for line in status.split("\0") if line]
    commits = git(repository, "log", "--branches", "--not", "--remotes", "--format=%ct").split()
    times = [*map(int, commits), *(file.stat().st_mtime for file in files if file.exists())]
    return {
        "repository": str(repository),
        "uncommitted_files": len(files),
        "unpushed_commits": len(commits),
        "days": max(0, int((time.time() - min(times, default=time.time())) // DAY)),
    }


def describe(work):
    counts = {"uncommitted file": "uncommitted_files", "unpushed commit": "unpushed_commits"}
    parts = [f"{n} {noun}{'s' * (n > 1)}" for noun, key in counts.items() if (n := work[key])]
    return f"{Path(work['repository']).name} has {' and '.join(parts)}"


def as_event(work):
    # An id is announced once, so the date in it makes this a daily reminder.
    return {
        "id": f"unpushed-{work['repository']}-{time.strftime('%F')}",
        "type": "unpushed_work",
        "importance": 0.7 if work["days"] >= 7 else 0.5,
        "payload": {"title": describe(work), **work},
    }


def main():
    parser = argparse.ArgumentParser(prog="total-recall unpushed", description=__doc__)
    parser.add_argument("--days", type=int, default=0, help="only work that is at least this old")
    parser.add_argument("--events", action="store_true", help="print events for the sweep")
    options = parser.parse_args()
    found, faults = [], []
    for repository in repositories():
        try:
            work = examine(repository)
        except subprocess.CalledProcessError as error:
            faults.append(f"{repository}: {os.fsdecode(error.stderr).strip()}")
            continue
        if (work["uncommitted_files"] or work["unpushed_commits"]) and work["days"] >= options.days:
            found.append(work)
    if options.events:
        print("\n".join(json.dumps(as_event(work)) for work in found))
    elif os.environ.get("TOTAL_RECALL_JSON"):
        print(json.dumps(found))
    else:
        print("\n".join(map(describe, found)) or "Everything is committed and pushed.")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
