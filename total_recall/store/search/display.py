"""Documents and results as a person reads them."""

from collections.abc import Callable, Sequence

from total_recall.core.text.display import count_tokens, one_line
from total_recall.core.text.markers import as_outside
from total_recall.core.text.values import fitting
from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Document, Hit

Style = Callable[[str], str]

_INDENT = "    "


def heading(workspace: Workspace, document: Document) -> str:
    """When, who, where from, and the id that `why` takes."""
    parts = [_when(workspace, document), who(workspace, document), _where(document), document.id]
    return one_line(" · ".join(filter(None, parts)) + _mark(document))


def quoted(document: Document, line: str) -> str:
    return as_outside(line) if document.origin == "external" else line


def show_hits(
    workspace: Workspace, hits: Sequence[Hit], *, strong: Style = str, faint: Style = str
) -> str:
    """A note that only repeats a message among the results is named beside that message."""
    messages = {hit.document.id: hit for hit in hits if hit.document.kind == "message"}
    shown: dict[str, tuple[Hit, list[str]]] = {}
    for hit in hits:
        original = _repeated(hit.document, messages) or hit
        _, notes = shown.setdefault(original.document.id, (original, []))
        if original is not hit:
            notes.append(one_line(hit.document.id))
    return "\n\n".join(
        faint(
            heading(workspace, hit.document) + (f" · noted as {', '.join(notes)}" if notes else "")
        )
        + f"\n{_INDENT}{quoted(hit.document, _highlighted(hit, strong))}"
        for hit, notes in shown.values()
    )


def within_budget(workspace: Workspace, hits: Sequence[Hit], tokens: int) -> list[Hit]:
    """The best results that fit when shown, each with its text cut to its snippet."""
    kept = fitting(hits, lambda hit: count_tokens(f"{show_hits(workspace, [hit])}\n\n"), tokens)
    return [hit._replace(document=hit.document._replace(text=hit.snippet)) for hit in kept]


def _repeated(note: Document, messages: dict[str, Hit]) -> Hit | None:
    if note.kind != "observation" or len(note.sources) != 1 or note.sources[0] not in messages:
        return None
    source = messages[note.sources[0]]
    words = note.text.partition(": ")[2] or note.text
    is_repeat = words.casefold() in source.snippet.casefold()
    return source if is_repeat and note.status == source.document.status else None


def _highlighted(hit: Hit, strong: Style) -> str:
    text = hit.snippet
    for start, end in reversed(hit.highlights):
        text = text[:start] + strong(text[start:end]) + text[end:]
    return text


def _when(workspace: Workspace, document: Document) -> str:
    if document.timestamp is None:
        return "undated"
    local = document.timestamp.astimezone(workspace.zone)
    return f"{local:%Y-%m-%d %H:%M}" if document.kind == "message" else f"{local:%Y-%m-%d}"


def who(workspace: Workspace, document: Document) -> str:
    if document.kind != "message":
        kind = document.kind.replace("-", " ")
        return f"{kind} ({document.type})" if document.type not in ("", kind) else kind
    if document.speaker or document.type != "user":
        return document.speaker or "Assistant"
    user_name = workspace.settings.profile.primary_user_name
    return {"user": user_name, "agent": "an agent", "external": "somebody else"}[document.origin]


def _where(document: Document) -> str:
    source = document.host if document.kind == "message" else document.file
    project = document.project.rstrip("/").rpartition("/")[2]
    return f"{source} in {project}" if project else source


def _mark(document: Document) -> str:
    if document.status == "active":
        return ""
    if document.replaced_by:
        verb = "merged into" if document.status == "merged" else "superseded by"
        return f" [{verb} {document.replaced_by}]"
    return f" [{document.status}]"
