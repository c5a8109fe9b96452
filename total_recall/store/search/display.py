"""Documents and results as a person reads them, each with the part that matched best."""

import re
from bisect import bisect
from collections.abc import Callable, Collection, Sequence

from total_recall.core.text.display import as_outside, count_tokens, one_line, shorten
from total_recall.core.text.terms import index_terms, is_unspaced, stems_of
from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Document, Hit

Style = Callable[[str], str]

_INDENT = "    "

Span = tuple[int, int]

WIDTH = 280
_REQUEST = 60
_TRIED_FOR_REST = 5
# Agents link a file's name to its whole path, of which the end says enough.
_LOCAL_LINK = r"\[[^\[\]\n]{1,200}\]\(<?/[^()\n]*?((?:[^/()\n]+/){0,2}[^/()\n>]+)>?\)"
_MARKUP = r"(?m)^#{2,6} |^\|?[ :|-]{3,}$|^```\w*$|(?<!\S)\*\*([^*\n]{1,200})(?<=\S)\*\*(?![\w/])"
_LEAD = 60
_MOST_MATCHES = 300


def heading(workspace: Workspace, document: Document) -> str:
    """When, who, where from, and the id that `why` takes."""
    parts = [_when(workspace, document), who(workspace, document), _where(document)]
    parts += [document.session and f"session {short_session(document.session)}", document.id]
    return one_line(" · ".join(filter(None, parts)) + _mark(document))


def short_session(session: str) -> str:
    """The end of a long id, since some hosts begin theirs with the time."""
    return session if len(session) <= 20 else session[-8:]


def quoted(document: Document, line: str) -> str:
    return as_outside(line) if document.origin == "external" else line


def show_hits(
    workspace: Workspace, hits: Sequence[Hit], *, strong: Style = str, faint: Style = str
) -> str:
    """What is from one session and day stands together, and each request is named once.

    A note that only repeats a message among the results is named beside that message.
    """
    messages = {hit.document.id: hit for hit in hits if hit.document.kind == "message"}
    shown: dict[str, tuple[Hit, list[str]]] = {}
    for hit in hits:
        original = _repeated(hit.document, messages) or hit
        _, notes = shown.setdefault(original.document.id, (original, []))
        if original is not hit:
            notes.append(one_line(hit.document.id))
    blocks: dict[object, list[str]] = {}
    latest: dict[object, str] = {}
    for hit, notes in shown.values():
        document, request = hit.document, hit.request
        place = document.session or document.id, _when(workspace, document)[:10]
        lines = blocks.setdefault(place, [])
        title = f"  {one_line(f'{who(workspace, document)} · {document.id}{_mark(document)}')}"
        title = title if lines else heading(workspace, document)
        lines.append(faint(title + (f" · noted as {', '.join(notes)}" if notes else "")))
        if request and latest.get(place) != request.id:
            lines.append(faint(f"{_INDENT}Re: {in_short(request, _REQUEST)}"))
        latest[place] = (request or document).id
        lines.append(f"{_INDENT}{quoted(document, _highlighted(hit, strong))}")
    doubt = ["Nothing matches well. These come closest."] if hits and hits[0].is_weak else []
    return "\n\n".join([*doubt, *map("\n".join, blocks.values())])


def within_budget(workspace: Workspace, hits: Sequence[Hit], tokens: int) -> list[Hit]:
    """The best results that fit when shown, each with its text cut to its snippet."""

    def cost(chosen: Sequence[Hit]) -> int:
        return count_tokens(f"{show_hits(workspace, chosen)}\n")

    count = bisect(range(1, len(hits) + 1), tokens, key=lambda size: cost(hits[:size]))
    kept = list(hits[:count])
    for hit in hits[count + 1 : count + _TRIED_FOR_REST]:
        kept += [hit] if cost([*kept, hit]) <= tokens else []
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
    if document.act:
        return document.act.replace("-", " ")
    if document.speaker or document.type != "user":
        return document.speaker or "Assistant"
    user_name = workspace.settings.profile.primary_user_name
    return {"user": user_name, "agent": "an agent", "external": "somebody else"}[document.origin]


def _where(document: Document) -> str:
    source = document.host if document.kind == "message" else document.file
    project = document.project.rstrip("/").rpartition("/")[2]
    return f"{source} in {project}" if project else source


def _mark(document: Document) -> str:
    if document.replaced_by:
        verbs = {"merged": "merged into", "active": "may be outdated by"}
        return f" [{verbs.get(document.status, 'superseded by')} {document.replaced_by}]"
    return "" if document.status == "active" else f" [{document.status}]"


def excerpt(
    text: str, spans: Sequence[Span], terms: Collection[str], width: int
) -> tuple[str, tuple[Span, ...]]:
    """These passages of a text as one line, and where the terms stand in it."""
    line, marks, end = "", list[Span](), 0
    for start, stop in _joined(sorted(spans)):
        shown, found = snippet(
            text[start:stop], terms, width * sum(start <= first < stop for first, _ in spans)
        )
        if start > end and not (line.endswith("…") or shown.startswith("…")):
            line += " …" if line else "…"
        line += " " if line else ""
        marks += [(first + len(line), last + len(line)) for first, last in found]
        line, end = line + shown, stop
    is_cut = text[end:].strip() and not line.endswith("…")
    return f"{line} …" if is_cut else line, tuple(marks)


def snippet(text: str, terms: Collection[str], width: int = WIDTH) -> tuple[str, tuple[Span, ...]]:
    """One line of about `width` characters, and where the terms stand in it."""
    line = one_line(plain(text))
    matches = _matches(line, terms)
    start, end = _window(line, matches, width)
    opening = "… " if start else ""
    shift = len(opening) - start
    spans = _joined([span for span, _ in matches if start <= span[0] and span[1] <= end])
    shown = opening + line[start:end] + (" …" if end < len(line) else "")
    return shown, tuple((first + shift, last + shift) for first, last in spans)


def _matches(line: str, terms: Collection[str]) -> list[tuple[Span, str]]:
    wanted = set(" ".join(stems_of([term for term in terms if not is_unspaced(term)])).split())
    found = list(re.finditer(r"[^\W_]+(?:\.\d+)*", line))
    written = {word: index_terms(word) for word in {one[0] for one in found}}
    every = [term for own in written.values() for term in own]
    stems = dict(zip(every, stems_of(every), strict=True))
    matches = [
        (word.span(), stems[term])
        for word in found
        for term in written[word[0]]
        if stems[term] and wanted.issuperset(stems[term].split())
    ]
    for term in filter(is_unspaced, terms):
        matches += [(one.span(), term) for one in re.finditer(re.escape(term), line)]
    return sorted(matches)[:_MOST_MATCHES]


def _window(line: str, matches: list[tuple[Span, str]], width: int) -> Span:
    """The earliest stretch that holds the most different terms. It breaks at spaces if it can."""

    def held(start: int) -> int:
        return len(
            {key for (first, last), key in matches if start <= first and last <= start + width}
        )

    starts = [0, *(max(first - min(_LEAD, width // 4), 0) for (first, _), _ in matches)]
    start = max(min(max(starts, key=held), len(line) - width), 0)
    end = min(start + width, len(line))
    if start and (space := line.find(" ", start - 1, start + 20)) >= 0:
        start = space + 1
    if end < len(line) and (space := line.rfind(" ", max(end - 20, start), end + 1)) > start:
        end = space
    return start, end


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for first, last in spans:
        if joined and first <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def in_short(message: Document | None, characters: int) -> str:
    if message is None:
        return ""
    return quoted(
        message, shorten(one_line(plain(message.text[: 4 * characters])).lstrip("# "), characters)
    )


def plain(text: str) -> str:
    """Without the Markdown that takes room in one line and says nothing there."""
    return re.sub(_MARKUP, r"\1", re.sub(_LOCAL_LINK, r"\1", text))
