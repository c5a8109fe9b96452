"""import: merges an export into the workspace, and deletes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from total_recall.agents.exports import is_zip
from total_recall.agents.hosts import EXPORTS
from total_recall.agents.transcript import Transcript
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import counted
from total_recall.core.text.encoding import join_lines, lines_of
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record, parse_record
from total_recall.ops.erase import reach_in, without_erased
from total_recall.ops.observe import run_observer
from total_recall.sharing import remem
from total_recall.sharing.exchange import apply, at_rest, checked, describe, first_of, records_in
from total_recall.store.export_format import Records, fingerprint, key_of, parse_lines
from total_recall.store.kinds import SHARED_KINDS
from total_recall.store.kinds.kind import Change

_HEAD_LINES = 20

Lines = Iterable[tuple[str, Record]]


def import_file(workspace: Workspace, path: Path, project: str | None) -> Report:
    if _is_history(workspace, path):
        if project is not None:
            raise BadUsage("--project is only for remem-mcp's exports")
        return run_observer(workspace, _histories_in(workspace, path), wait=True)
    problems: list[str] = []
    export, lines = _opened(path, problems)
    if export:
        take_in = partial(remem.take_in, workspace, export, project, problems)
    elif project is not None:
        raise BadUsage("--project is only for remem-mcp's exports; ours name their projects")
    else:  # before the locks, so that a slow pipe holds up no stage
        unobserved: set[str] = set()
        records = _of_export(path, parse_lines(path, lines, problems), unobserved)
        theirs = Records(checked(workspace, records, problems))
        take_in = partial(_take_in, workspace, theirs, unobserved)
    with workspace.lock("sync"), at_rest(workspace):
        new = take_in()
    verb = "Would import" if workspace.dry_run else "Imported"
    text = f"{verb} {describe(new)}." if new else "Nothing in it is new."
    return Report(text, {"records": dict(new), "skipped": len(problems)}, first_of(problems))


def _is_history(workspace: Workspace, path: Path) -> bool:
    """Whether it holds conversations, which the observer reads. A pipe must not be looked into."""
    if not path.is_file():
        return path.is_dir()
    with Transcript(workspace, str(path), {}) as transcript:
        try:
            if any(format.recognises(transcript) for format in EXPORTS):
                return True
        except (Failure, ValueError) as error:
            raise Failure(f"{path}: {error}") from None
        if is_zip(transcript):
            raise BadUsage(
                f"{path} holds no conversation of ChatGPT or Claude.ai; "
                "if there is another zip in it, unpack it and import that one"
            )
    return False


def _histories_in(workspace: Workspace, path: Path) -> list[Path]:
    """Of a folder, only what SpecStory has saved."""
    places = (path / ".specstory/history", path / "history", path)
    found = sorted(next(filter(Path.is_dir, places)).glob("*.md")) if path.is_dir() else [path]
    if saved := [one for one in found if _is_history(workspace, one) and one.is_file()]:
        return saved
    raise BadUsage(f"{path} has nothing that SpecStory saved; `observer` reads other transcripts")


def _opened(path: Path, problems: list[str]) -> tuple[remem.Export | None, Iterable[str]]:
    """It may be a pipe, so it is read once. It is held whole unless it begins as ours do."""
    lines = lines_of(path)
    head = list(islice(lines, _HEAD_LINES))
    first = next(filter(None, map(parse_record, head)), {})
    if "kind" in first:
        return None, chain(head, lines)
    text = join_lines(chain(head, lines), str(path))
    return remem.read_export(path, text, first, problems), text.split("\n")


def _take_in(workspace: Workspace, theirs: Records, unobserved: set[str]) -> Counter[str]:
    """Returns how many records of each kind are new or changed."""
    ours = Records(records_in(workspace))
    theirs = without_erased(workspace, theirs, ours.missing_from(theirs, "erasure"))
    _hold_back_erasures(workspace, ours, theirs)

    def changes(kind: str) -> Iterator[Change]:
        for key in theirs.unlike(ours, kind):
            yield Change(mine := ours.get(key), theirs.get(key), is_contested=mine is not None)

    apply(workspace, changes, ours, theirs, unobserved)
    if workspace.dry_run:
        return Counter(kind for kind in SHARED_KINDS for _ in theirs.unlike(ours, kind))
    held = records_in(workspace)
    return Counter(r["kind"] for r in held if ours.fingerprint(key_of(r)) != fingerprint(r))


def _of_export(path: Path, lines: Lines, unobserved: set[str]) -> Lines:
    """Refuses another kind of file, and gathers the ids of the messages that have no notes yet."""
    is_export = False
    for place, record in lines:
        if "revision" in record and record.get("kind") == "node":
            raise BadUsage(f"{path} is a team file; read it with `total-recall sync --project DIR`")
        if record.get("observed") is False:
            unobserved.add(str(record.get("id")))
        is_export = is_export or str(record.get("kind")) in ("format", *SHARED_KINDS)
        yield place, record
    if not is_export:
        known = "total-recall, remem-mcp, ChatGPT, Claude.ai or SpecStory"
        raise BadUsage(f"{path} is no export of {known}; nothing was changed")


def _hold_back_erasures(workspace: Workspace, ours: Records, theirs: Records) -> None:
    """An import deletes nothing, so it must not make `sync` believe that it has."""
    erasures = theirs.missing_from(ours, "erasure")
    reach = reach_in(workspace, ours, erasures) if erasures else None
    if reach and (found := len(reach.removed) + len(reach.cut)):
        workspace.warn(
            f"this workspace holds {counted(found, 'memory', 'memories')} that the exported one "
            "has forgotten; an import erases nothing, so use `forget` or `sync`"
        )
        theirs.remove(map(key_of, erasures))
