"""Tells what a user typed from what they pasted into the same turn.

Few hosts mark a paste, so it is known by its shape, or by the words that hand it over. Nothing
shows where such a paste ends, so it runs to the end of the turn: in doubt it is not the user's.
Code and logs stay where they are, unless prose is among them: nobody takes them for words.
"""

import re
from collections.abc import Iterator

from total_recall.text.private import FENCE

# Stands in the user's words where something was pasted.
PASTED = "[pasted text]"

_Span = tuple[int, int]

# Five words in a row, or as many characters of a script without spaces.
_PROSE = r"(?<!\S)(?:[^\W\d_][\w'’,-]{0,30} ){4}[^\W\d_]|[\u3040-\u9fff]{10}"
_LOG_LINE = (
    r"[ \t]*+(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\[?\d\d:\d\d:\d\d|\w{3} +\d+ \d\d:\d\d:"
    r"|\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|npm (?:ERR|WARN|notice))"
)
# These show where they end.
_MARKED = (
    FENCE,
    r'(?s)""".*?"""',
    r"(?m)(?:^>.*\n?)+",
    rf"(?m)^{_LOG_LINE}.*(?:\n(?:.+\n){{0,5}}?{_LOG_LINE}.*)+",
)
_WRAPPER = r"(?mi)(?:^[ \t]*|(?=<pasted))<([a-z][\w-]*)(?: [^<>]{0,300})?>"

_MATERIAL = (
    r"e?-?mails?|messages?|letters?|memos?|newsletters?|texts?|sms|(?:web)?pages?|(?:web)?sites?"
    r"|articles?|posts?|threads?|tweets?|comments?|reviews?|feedback|tickets?|issues?|reports?"
    r"|docs?|documents?|documentation|readme|contracts?|invoices?|transcripts?|minutes|chats?"
    r"|logs?|outputs?|errors?|snippets?|excerpts?|paragraphs?|passages?|quotes?|contents?|plan"
    r"|nachricht|brief|seite|correo|mensaje|carta|página|courriel|lettre|письм\w+|сообщени\w+"
)
_POINTING = (
    r"this|these|following|attached|pasted|forwarded|here(?:['’]s| is| are)|below is|got|received"
    r"|found|diese[nmrs]?|folgende[nmrs]?|est[ea]|ce|cet|cette|voici|это|этот|вот"
)
_READING = (
    r"summari[sz]e|tl;?dr|translate|proofread|paraphrase|rephrase|reword|(?:reply|respond) to"
    r"|übersetze?|fasse?|traduce|resume|traduis|résume|переведи"
)
# "this email", "the page below", "translate this": words that point at a text.
_POINTS_AT_TEXT = (
    rf"(?i)\b(?:(?:{_POINTING}) (?:[\w'’-]+ ){{0,3}}(?:{_MATERIAL})|(?:{_MATERIAL}) (?:below|above)"
    rf"|(?:{_READING})(?: \w+){{0,2}} (?:{_POINTING}|that|it|das|esto|ça)"
    r"|the (?:above|following)(?! \w)"
    r"|(?:sent|forwarded|gave)(?: \w+)? this|(?:got|found|copied) this (?:from|on|in)"
    r"|what(?:['’]s| \w+){1,4} this(?: mean)?(?=\?)"
    r"|is this (?:\w+ ){0,2}(?:legit|spam|scam|phishing|real|safe))\b"
    r"|翻译|总结|翻訳|要約|[这此][封段篇]|この(?:メール|文章|記事)"
)
# Before a colon, less is enough.
_INTRODUCES = (
    rf"(?i)\b(?:says|wrote|writes|reads|sent|replied|posted|schreibt|schrieb|dice|écrit|пишет"
    rf"|(?:s?he|they|(?-i:[A-Z]\w+)) said|{_READING}|fwd?|paste[d]?)\b[^.:]{{0,30}}$"
    rf"|(?:^|\bthe |['’]s )(?:{_MATERIAL})(?: from .{{1,60}})?$|^from (?:the|an?|their) "
    r"|\b(?:at|of|about|check|read|review|explain|got|found|fix|improve|shorten) (?:this|these)$"
)
# What follows these is the user's own, whatever else they say.
_OWN = r"(?i)\b(?:remember|from now on|going forward|always|never|rules?|my prefer\w+)\b"
_OPENS_A_DOCUMENT = (
    r"(?mi)^(?:(?:from|to|subject|sent|von|betreff|de|objet|asunto): .+\n[\w-]+: "
    r"|subject: |on .{6,120} wrote:$|-{2,} ?(?:forwarded|original) message|begin forwarded"
    r"|\[pasted [^\]\n]{0,60}\]\s*\n|#{1,6} \S|<!doctype|<html)"
)
_GREETING = (
    r"(?m)^(?i:hi|hello|hey|dear|hallo|liebe[rs]?|sehr geehrte[rs]?|hola|bonjour|chère?) "
    r"(?!(?i:claude|codex|gemini|cursor|there|again)\b)[^\n,.?]{1,40}[,:!][ \t]*$"
)
_SIGN_OFF = (
    r"(?mi)^(?:(?:best|kind|warm) )?(?:regards|wishes|sincerely|yours \w+|best|cordialement"
    r"|saludos|mit freundlichen grüßen|viele grüße),?(?: [\w .]{1,40})?[ \t]*$(?<![a-z]\.)"
)
# All that is handed over is a marked span or a link, which show where they end.
_MARK_OR_LINK = r"\0|\[?https?://\S+[ \t]*(?:\n|$)"
# A handing-over stands near the start or the end. Beyond that it is inside the paste.
_EDGE_CHARACTERS = 2000
_LONGEST_REQUEST = 300


def split_pasted(text: str) -> tuple[str, str]:
    """The typed words, with a mark for each paste, and the pasted text. Either may be empty."""
    if "\n" not in text and ":" not in text and "：" not in text and "<" not in text:
        return text, ""
    marked = _merged(_marked(text))
    # Blanked out, so that what they hold is not taken for the user's words about them.
    outside = "".join(
        "\0" * len(part) if is_inside else part for part, is_inside in _parts(text, marked)
    )
    found = _merged(iter([*marked, *_unmarked(outside)]))
    spans = [(start, end) for start, end in found if re.search(_PROSE, text[start:end])]
    if not spans:
        return text, ""
    parts = list(_parts(text, spans))
    if not any(part.strip() for part, is_pasted in parts if not is_pasted):
        return "", text
    typed = "".join(PASTED if is_pasted else part for part, is_pasted in parts)
    return typed, "\n\n".join(part for part, is_pasted in parts if is_pasted)


def _marked(text: str) -> Iterator[_Span]:
    for pattern in _MARKED:
        yield from (
            (one.start(), one.start() + len(one[0].rstrip())) for one in re.finditer(pattern, text)
        )
    ends = {closing[1].lower(): closing.end() for closing in re.finditer(r"</([\w-]+)>", text)}
    for opening in re.finditer(_WRAPPER, text) if ends else ():
        # To the last end of that name, since the text inside may hold one too.
        if (end := ends.get(opening[1].lower(), 0)) > opening.end():
            yield opening.start(), end


def _unmarked(text: str) -> Iterator[_Span]:
    end = len(text.rstrip())
    starts = [*_after_handing_over(text), *_document_starts(text)]
    if starts and (start := min(starts)) < end:
        yield start, end
    body, _, request = text[:end].rpartition("\n\n")
    # Where something is marked, the request points at that.
    may_point_back = not starts and "\0" not in body and len(request) <= _LONGEST_REQUEST
    if may_point_back and re.search(_POINTS_AT_TEXT, request):
        yield 0, len(body.rstrip())


def _after_handing_over(text: str) -> Iterator[int]:
    """Where a text begins that the words before it point at."""
    start = 0
    for gap in re.finditer(r"(?::(?=\s)|：|\n)\s*", text[:_EDGE_CHARACTERS]):
        words, start = text[start : gap.start()].strip(), gap.end()
        request = " ".join(re.split(r"(?<=[.!?]) +", words)[-2:])[-_LONGEST_REQUEST:]
        last = re.split(r"(?<=[.!?]) +", request)[-1]
        if re.compile(_MARK_OR_LINK).match(text, start) or re.search(_OWN, last):
            continue
        is_introduced = gap[0][0] != "\n" and re.search(_INTRODUCES, last)
        if is_introduced or re.search(_POINTS_AT_TEXT, request):
            yield start


def _document_starts(text: str) -> Iterator[int]:
    if opening := re.search(_OPENS_A_DOCUMENT, text):
        yield opening.start()
    greeting, sign_off = re.search(_GREETING, text), re.search(_SIGN_OFF, text)
    if greeting and (greeting.start() or sign_off or text.count("\n\n") > 1):
        yield greeting.start()
    elif sign_off and sign_off.start():
        yield 0


def _merged(spans: Iterator[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _parts(text: str, spans: list[_Span]) -> Iterator[tuple[str, bool]]:
    """Each stretch of the text, and whether it is one of the spans."""
    position = 0
    for start, end in spans:
        yield text[position:start], False
        yield text[start:end], True
        position = end
    yield text[position:], False
