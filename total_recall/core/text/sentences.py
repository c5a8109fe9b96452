"""Split chat text, which is usually Markdown, into sentences."""

import re
from collections.abc import Container, Iterator

from total_recall.core.text.display import FORGOTTEN
from total_recall.core.text.words import word_set

_ABBREVIATIONS = word_set("""
    mr mrs ms dr prof st mt jr sr sra vs cf e.g i.e approx fig vol dept z.b bzw ca nr ggf d.h evtl
    inkl mme mlle p.ej т.е т.к напр ул
""")
# These may end a sentence too, so they hold it open only before a number or a small letter.
_WEAK_ABBREVIATIONS = word_set("""
    etc inc ltd co no a.m p.m min max sec usw jan feb mar apr jun jul aug sep sept oct nov dec г
""")
_GERMAN_MONTH = re.compile(
    r"(?:Januar|Februar|März|April|Mai|Ju[nl]i|August|September|Oktober|November|Dezember)\b"
)
_FENCE = re.compile(r"(?:[-*+] |\d+\. )?(`{3,}|~{3,})([^`]*)$")
_MARKER = re.compile(r"(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+(?:\[[ xX]\]\s+)?")
_INLINE_CODE = re.compile(r"`[^`]{1,300}`")
# A Latin stop counts only before a space, which spares versions, paths and URLs.
_STOP = re.compile(r"""[.!?…।؟]["'”’»)\]*_]{0,3}\s+|[。！？]+[」』”）]*\s*""")
_WRAPPED_WIDTH = 60


def sentences(text: str) -> list[str]:
    """The sentences of a text, without fenced code, list markers and line breaks."""
    return [sentence for block in blocks(text) for sentence in split_block(block)]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. Unlike `sentences`, it also gives the lines of code."""
    text = text.replace(FORGOTTEN, "\n" * len(FORGOTTEN))
    lines = text.split("\n")
    start = end = 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        end += len(line) + 1
        if _continues(line.strip(), following.strip()):
            continue
        block = text[start : end - 1].replace("\n", " ")
        marker = _MARKER.match(block, len(block) - len(block.lstrip()))
        position = marker.end() if marker else 0
        for sentence in filter(None, split_block(block[position:])):
            position = block.index(sentence, position) + len(sentence)
            yield start + position - len(sentence), start + position
        start = end


def written_sentences(text: str) -> list[str]:
    """As they stand in the text. A mark that `forget` has left is no part of one."""
    return [text[start:end] for start, end in _spans(text)]


def without_sentences(text: str, erased: Container[str]) -> str:
    """Put a mark in the place of each of these `written_sentences`."""
    kept, position = [], 0
    for start, end in _spans(text):
        if text[start:end] in erased:
            kept += [text[position:start], FORGOTTEN]
            position = end
    return "".join(kept) + text[position:]


def blocks(text: str) -> Iterator[str]:
    """Paragraphs, list items and headings, each as one line."""
    return join_wrapped(unfenced_lines(text))


def unfenced_lines(text: str) -> Iterator[str]:
    """The lines outside code fences. A blank line stands for each fence."""
    fence = ""
    for line in text.splitlines():
        if "```" not in line and "~~~" not in line:
            if not fence:
                yield line
            continue
        bare = line.strip()
        if fence:
            if bare.endswith(fence) and not bare.startswith(("'", '"')):
                fence = ""
        elif opening := _FENCE.match(bare):
            fence = opening[1]
            yield ""
        elif bare.count("```") == 1:
            # People open a fence at the end of their own sentence.
            before, _, after = line.partition("```")
            fence = "" if " " in after.strip() else "```"
            yield before if fence else line
        else:
            yield line


def join_wrapped(lines: Iterator[str]) -> Iterator[str]:
    """Rejoin hard-wrapped prose. In chat, any other line break ends a sentence."""
    held: list[str] = []
    for line in map(str.strip, lines):
        marker = _MARKER.match(line)
        if held and (marker or not _continues(held[-1], line)):
            yield " ".join(held)
            held = []
        if line:
            held.append(line[marker.end() :] if marker else line)
    if held:
        yield " ".join(held)


def split_block(block: str) -> list[str]:
    """The sentences of one line of prose."""
    masked = _INLINE_CODE.sub(lambda code: "x" * len(code[0]), block) if "`" in block else block
    found, start = [], 0
    for stop in _STOP.finditer(masked):
        if _ends_sentence(masked, stop):
            found.append(block[start : stop.end()].strip())
            start = stop.end()
    if rest := block[start:].strip():
        found.append(rest)
    return found


def _continues(previous: str, line: str) -> bool:
    return line[:1].islower() and (len(previous) >= _WRAPPED_WIDTH or previous.endswith(","))


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    at, following = stop.start(), text[stop.end() : stop.end() + 1]
    if text[at] != ".":
        quoted = not stop[0][1:].isspace() or text[at] == "…" or text[at - 1 : at].isdigit()
        return not (quoted and following.islower() and text[at] not in "。！？")
    word = text[max(at - 12, 0) : at].rpartition(" ")[2].lstrip("(")
    if word.lower() in _ABBREVIATIONS:
        return False
    if word.lower() in _WEAK_ABBREVIATIONS or word.endswith(".."):
        return not (following.islower() or following.isdigit())
    if word.isdigit():
        return len(word) > 2 or not _GERMAN_MONTH.match(text, stop.end())
    initials = word.isupper() and word != "I" and all(len(part) == 1 for part in word.split("."))
    # "Plan B. It works" ends at the letter; "Ursula K. Le Guin" does not.
    return not initials or text.startswith(("I ", "It", "We ", "The", "Th", "A "), stop.end())
