"""A line in a repository's post-commit hook that brings the index up to date."""

import os
import re
import shlex
from pathlib import Path

from total_recall.codebase.walking import real_path
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.outside.programs import run_program
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import checkout_of

_MARK = "# total-recall keeps its code graph current"
_NEW_HOOK = "#!/bin/sh\n"
_GIT_SECONDS = 10


def install_hook(workspace: Workspace, folder: str, program: str) -> Report:
    """The hook adds no root, so it does no harm where many repositories share it."""
    path = _hook_file(workspace, folder)
    line = f"(nice {shlex.quote(program)}{_ending(workspace)}"
    if "\n" in line:
        raise Failure("a hook cannot name a path with a line break; move the workspace")

    def with_line(text: str) -> str:
        # At the top, since a script may end in `exec` or `exit`.
        text = _without_line(workspace, text)
        head, _, rest = text.partition("\n") if text.startswith("#!") else ("", "", text)
        return (f"{head}\n" if head else "") + f"{line}\n{rest}"

    plan = Plan()
    plan.shared.add(path)
    if os.path.lexists(path):
        _require_shell_script(path, line)
        plan.edit(path, with_line)
    else:
        plan.put(path, with_line(_NEW_HOOK).encode(errors="surrogateescape"), executable=True)
    workspace.commit(plan)
    verb = "would update" if workspace.dry_run else "updates"
    return Report(f"After each commit, {path} {verb} what you have indexed.", {"path": str(path)})


def remove_hook(workspace: Workspace, folder: str) -> Report:
    def without_line(text: str) -> str | None:
        rest = _without_line(workspace, text)
        return None if rest == _NEW_HOOK and not path.is_symlink() else rest

    path = _hook_file(workspace, folder)
    if is_there := _ending(workspace) in read_leniently(path):
        plan = Plan()
        plan.edit(path, without_line)
        workspace.commit(plan)
    verb = "Would remove" if workspace.dry_run else "Removed"
    text = f"{verb} our line from {path}." if is_there else f"{path} has no line of ours."
    return Report(text, {"path": str(path), "removed": is_there})


def _ending(workspace: Workspace) -> str:
    """In the background and without a stream of git's, so that it neither slows nor fails it."""
    root = shlex.quote(str(workspace.root))
    return f" code index --workspace {root} </dev/null >/dev/null 2>&1 &) {_MARK}"


def _without_line(workspace: Workspace, text: str) -> str:
    return re.sub(rf"(?m)^.*{re.escape(_ending(workspace))}\r?$\n?", "", text)


def _hook_file(workspace: Workspace, folder: str) -> Path:
    top = checkout_of(real_path(folder)) if os.path.isdir(real_path(folder)) else ""
    if not top:
        raise BadUsage(f"{real_path(folder)} is no folder of a git repository")
    asking = ["git", "rev-parse", "--git-path", "hooks"]
    hooks = run_program(asking, os.environ, seconds=_GIT_SECONDS, folder=Path(top))
    found = Path(os.path.normpath(Path(top, hooks.removesuffix("\n"))))
    if found.exists() and not found.is_dir():
        raise Failure(f"core.hooksPath is {found}, which switches hooks off; unset it first")
    return found / "post-commit"


def _require_shell_script(path: Path, line: str) -> None:
    if not os.access(path, os.X_OK):
        raise Failure(f"{path} is not executable, so git ignores it; `chmod +x` or delete it first")
    text = read_leniently(path)
    is_other = text.startswith("#!") and not re.match(r"#!.*\b(?:ba|da|k|z)?sh\b", text)
    if is_other or "\0" in text:
        raise Failure(f"{path} is no shell script, so it was left alone; have it run: {line}")
