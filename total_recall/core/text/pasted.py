"""Tells what a user typed from what they pasted into the same turn.

Few hosts mark a paste. It is known by its shape, or by the words around it: a request that has no
object of its own is about the rest of the turn. In doubt, text is not the user's.
"""

import re
from collections.abc import Iterable, Iterator

from total_recall.core.text.redact import FENCE

# Stands in the user's words where something was pasted.
PASTED = "[pasted text]"

_Span = tuple[int, int]

# Code and logs stay where they are unless they hold a sentence: nobody takes them for words.
_SENTENCE = (
    r"(?<!\S)(?:[^\W\d_][\w'’,-]{0,30} ){4}[^\W\d_]|[\u3040-\u9fff]{10}"
    r"|(?<![\w.])(?:I|[A-Z][a-z'’]{1,20}) [a-z]{2,20}[ .!]|(?i:\b(?:always|never) \w)"
)
_LOG_LINE = (
    r"[ \t]*+(?:\[?\d{1,4}[-/.]\d\d?[-/.]\d{2,4},?[T ]\d\d?:|\[\d\d?:\d\d|\d\d:\d\d:\d\d"
    r"|\w{3} +\d+ \d\d:\d\d:|\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|npm (?:ERR|WARN))"
)
# These show where they end.
_MARKED = (
    FENCE,
    r'(?s)""".*?"""|(?m:^~~~).*?\n~~~',
    r"(?m)(?:^>.*\n?)+",
    rf"(?m)^{_LOG_LINE}.*(?:\n(?:.+\n){{0,5}}?{_LOG_LINE}.*)+",
    r"(?m)^(?:[$%] [a-z./]|Traceback \().*(?:\n.+)+",
)
_WRAPPER = r"(?mi)(?:^[ \t]*|(?=<pasted))<([a-z][\w-]*)(?: [^<>]{0,300})?>"

_FRAMES = r"(?m)(?:^[ \t]*+(?:at [^\n]{1,300}|[^\n@]{0,80} @ \S{1,200}:\d+)(?:\n|\Z)){3}"

# How a mail, a ticket, a chat, a page or a prompt begins.
_OPENS_A_DOCUMENT = (
    r"(?mi)^(?:(?:from|to|sent|von|betreff|de|objet|asunto): .+\n[\w-]+: |(?:subject|reporter): "
    r"|on .{6,120} wrote:$|-{2,} ?(?:forwarded|original) message|begin forwarded"
    r"|\[pasted [^\]\n]{0,60}\]\s*\n|#{1,6} \S|<!doctype|<html|skip to (?:main )?content"
    r"|(?-i:[A-Z]{2,10}-\d+:? .+\n[\w ]{1,20}: |You are an? )"
    r"|(?-i:[A-Z][\w .'-]{1,30}) +\[?\d\d?:\d\d(?: ?[ap]m)?\]?$"
    r"|(?P<speaker>\w[\w .'-]{0,30}): .+\n(?:.*\n){0,2}?(?!(?P=speaker):)\w[\w .'-]{0,30}: .+\n"
    r"(?:.*\n){0,2}?(?P=speaker): )"
)
_GREETING = (
    r"(?m)^(?!.{0,15}\b(?i:claude|codex|gemini|cursor|there|again|thanks|cheers|hi,|hey,|hello,))"
    r"(?:(?i:hi|hello|hey|dear|good \w+|hallo|liebe[rs]?|sehr geehrte[rs]?|hola|bonjour|chère?) "
    r"[^\n,.?]{1,40}[,:!]|\A[A-Z][a-z]{1,15},(?=[ \t]*\n\n))[ \t]*$"
)
_SIGN_OFF = (
    r"(?mi)^(?:(?:(?:best|kind|warm) )?(?:regards|wishes|sincerely|yours \w+|cordialement|saludos"
    r"|mit freundlichen grüßen|viele grüße)(?:,.{0,40})?|best,.{0,40}|sent from my \w+)[ \t]*$"
)

_TEXT = (
    r"(?:e?-?mail|message|letter|memo|newsletter|text|sms|(?:web)?page|(?:web)?site|article|post"
    r"|thread|tweet|comment|feedback|ticket|report|doc|document|documentation|readme|guide|wiki"
    r"|contract|invoice|transcript|minute|chat|log|output|snippet|excerpt|paragraph|passage|quote"
    r"|answer|prompt|note|nachricht|brief|seite|correo|mensaje|carta|página|courriel|lettre"
    r"|письм\w|сообщени\w)s?"
)
# What lies before both speakers already, so that "this bug" needs nothing pasted.
_WORK = (
    r"(?:bug|error|issue|problem|plan|task|code|file|folder|function|method|class|module|component"
    r"|test|repo|repository|project|codebase|app|pr|branch|commit|change|diff|feature|fix|script"
    r"|build|session|time|way|one|two|rule|week|morning|case|approach)(?:e?s)?"
)
_THIS = r"(?:this|these|diese[nmrs]?|est[eao]|cet?|cette|ceci|это|этот)"
_HERE = (
    rf"(?:{_THIS}|following|attached|pasted|forwarded|here(?:['’]s| is| are)|below is|got|voici)"
)
_READS = (
    r"(?:summari[sz]e|tl;?dr|translate|proofread|paraphrase|re(?:phrase|word|write|ply|spond)"
    r"|(?:draft|write) an? (?:reply|answer|response)|categori[sz]e|classify|explain|shorten|grade"
    r"|übersetze?|fasse?|traduce|resume|traduis|résume|переведи)"
)
_REPORTS = (
    r"(?:says?|wrote|writes|reads|sent|replied|posted|received|told me|copied|opened by|schreibt"
    r"|schrieb|dice|écrit|пишет|(?:s?he|they|(?-i:[A-Z]\w+)) said|fwd?|paste[d]?)"
)
# This and the next are sought in `_small` text, several times quicker than ignoring case.
# Anywhere near the start, these hand a text over: "this email", "the page below".
_HANDS_OVER = (
    rf"\b(?:{_HERE} (?:[\w'’-]+ ){{0,3}}{_TEXT}|{_TEXT} below"
    rf"|{_READS}(?: to)? {_THIS}(?! {_WORK})"
    rf"|(?<!\bdo )the following(?= from|[.:]|$)"
    rf"|(?:{_REPORTS}|got|found)(?: \w+)? this(?! {_WORK}))\b"
    r"|翻译|总结|翻訳|要約|[这此][封段篇]|この(?:メール|文章|記事)"
)
# Before a colon, less is enough: "Bob wrote:", "Log:", "this error:".
_INTRODUCES = (
    rf"\b(?:{_REPORTS}|{_READS})\b[^.:]{{0,30}}$|^from (?:the|an?|their) |\b{_THIS}$"
    rf"|(?:^(?!note)|\bthe |['’]s ){_TEXT}$|\b{_TEXT} from "
    rf"|\b{_HERE} (?:\w+ )?(?:errors?|issues?|plan)\b"
)
# A short first or last line that means nothing without the rest.
_LACKS_OBJECT = (
    rf"(?i)\b{_THIS}\b(?! (?:\w+ )?{_WORK}\b| (?:is|was|works|looks|should|needs?)\b)"
    r"|\b(?:see |the )?(?:below|above)\W*$|\bbelow\b|^\^|^(?:\S+ ){0,1}\S+\?$"
    rf"|(?:^|[.,] |\bplease |\byou ){_READS}(?: (?:please|it|that|(?:in)?to \w+|more \w+))?\W*$"
)
# A line that names where a text is from, and is no sentence.
_CAPTION = rf"(?i)(?:\b(?:{_TEXT}|{_REPORTS})\b|^fyi\b|\bfrom (?:the|my|our) )[^.!?]*(?<![.!?])$"
_ASKS_BACK = (
    r"(?i)^(?:\W*\w+){0,3}?\W*\b(?:is|does|was|found|apply|read|saw) (?:that|it)\b(?! clear| ok)"
    r"|^(?:what|who|why|how|was)\b.*\b(?:s?he|they|him|them|er|answer|reply|right)\b"
)
# With these, what follows is the user's own.
_OWN = r"(?i)\b(?:remember|memory|from now on|going forward|always|never|rules?|prefer\w*)\b"
_GOES_ON = r"(?i)(?:also|and|then|now|btw|one more|by the way|oh)\b"
# All that is handed over is a marked span or a link, which show where they end.
_MARK_OR_LINK = r"\0|\[?https?://\S+[ \t]*(?:\n\n|\n?\Z)"

# A handing-over stands near the start. Beyond that it is inside the paste.
_EDGE_CHARACTERS = 2000
_SHORT_LINE = 120
# In a longer last line, "this" mostly means what the user has just described.
_FEW_WORDS = 9


def split_pasted(text: str) -> tuple[str, str]:
    """The typed words, with a mark for each paste, and the pasted text. Either may be empty."""
    if not re.search(r"[\n:：<]|\? ", text):
        return text, ""
    marked = _merged(_marked(text))
    # Blanked out, so that what they hold is not taken for the user's words about them.
    outside = "".join("\0" * len(part) if inside else part for part, inside in _parts(text, marked))
    found = _merged([*marked, *_unmarked(outside.rstrip())])
    spans = [(start, end) for start, end in found if re.search(_SENTENCE, text[start:end])]
    if not spans:
        return text, ""
    parts = list(_parts(text, spans))
    if not any(part.strip() for part, is_pasted in parts if not is_pasted):
        return "", text
    typed = "".join(PASTED if is_pasted else part for part, is_pasted in parts)
    return typed, "\n\n".join(part for part, is_pasted in parts if is_pasted)


def _marked(text: str) -> Iterator[_Span]:
    for pattern in _MARKED:
        for found in re.finditer(pattern, text):
            yield found.start(), found.start() + len(found[0].rstrip())
    ends = {closing[1].lower(): closing.end() for closing in re.finditer(r"</([\w-]+)>", text)}
    for opening in re.finditer(_WRAPPER, text) if ends else ():
        # To the last end of that name, since the text inside may hold one too.
        if (end := ends.get(opening[1].lower(), 0)) > opening.end():
            yield opening.start(), end


def _unmarked(text: str) -> Iterator[_Span]:
    """Nothing shows where such a paste ends, so it runs to the turn's end or its last question."""
    body, _, last = text.rpartition("\n")
    asks = bool(body) and _depends_on_the_rest(last, _ASKS_BACK)
    end = len(body.rstrip()) if asks else len(text)
    starts = [*_after_handing_over(text), *_document_starts(text), *_output_starts(text)]
    if starts and min(starts) < end:
        yield min(starts), end
    elif asks and "\0" not in body and _is_written_up(body) and len(last.split()) <= _FEW_WORDS:
        yield 0, end


def _after_handing_over(text: str) -> Iterator[int]:
    """Where a text begins that the words before it are about."""
    start = 0
    for gap in re.finditer(r"(?::(?=\s)|：|\n|(?<=\?) )\s*", text[:_EDGE_CHARACTERS]):
        words, is_first, start = text[start : gap.start()].strip(), not start, gap.end()
        sentences = re.split(r"(?<=[.!?]) +", words[-3 * _SHORT_LINE :])
        rest, is_colon = text[start : start + _EDGE_CHARACTERS], gap[0][:1] in ":："
        if re.match(_MARK_OR_LINK, rest):
            continue
        last = sentences[-1]
        if re.search(_HANDS_OVER, _small(" ".join(sentences[-2:]))) and not re.match(_OWN, last):
            if "\n" in gap[0] or is_colon or _is_written_up(rest):
                yield start
        elif is_colon:
            if re.search(_INTRODUCES, _small(last)) and not re.search(_OWN, last):
                yield start
        elif is_first and "\n" in gap[0] and _is_written_up(rest):
            other_sign = _CAPTION if "\n\n" in gap[0] else _LACKS_OBJECT
            if _depends_on_the_rest(words, other_sign):
                yield start


def _small(text: str) -> str:
    """Only its capital shows who "Bob said", so a name there becomes a pronoun."""
    return re.sub(r"\b[A-Z]\w+(?= said)", "he", text).lower()


def _depends_on_the_rest(line: str, other_sign: str) -> bool:
    line = line.strip()
    if len(line) > _SHORT_LINE or re.search(_OWN, line):
        return False
    return bool(re.search(_LACKS_OBJECT, line) or re.search(other_sign, line))


def _is_written_up(text: str) -> bool:
    """What is pasted begins as a text of its own does. What is typed often just goes on."""
    return not text[:1].islower() and not re.match(_GOES_ON, text)


def _document_starts(text: str) -> Iterator[int]:
    if opening := re.search(_OPENS_A_DOCUMENT, text):
        yield opening.start()
    greeting, sign_off = re.search(_GREETING, text), re.search(_SIGN_OFF, text)
    if greeting and (greeting.start() or sign_off or text.count("\n\n") > 1):
        yield greeting.start()
    elif sign_off and sign_off.start():
        yield 0


def _output_starts(text: str) -> Iterator[int]:
    """Where a program's output begins: at the error above a stack of frames."""
    if frames := re.search(_FRAMES, text):
        line = text.rfind("\n", 0, max(frames.start() - 1, 0)) + 1
        colon = -1 if line else text.find(": ", 0, frames.start())
        yield line or (colon + 2 if colon >= 0 else frames.start())


def _merged(spans: Iterable[_Span]) -> list[_Span]:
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
