"""The part of a text that best shows why it was found."""

import re
from collections.abc import Collection

from total_recall.core.text.display import one_line
from total_recall.store.search.terms import index_terms, is_unspaced, stems_of

Span = tuple[int, int]

WIDTH = 280
_LEAD = 60
_MOST_MATCHES = 300


def snippet(text: str, terms: Collection[str], width: int = WIDTH) -> tuple[str, tuple[Span, ...]]:
    """One line of about `width` characters, and where the terms stand in it."""
    line = one_line(text)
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
