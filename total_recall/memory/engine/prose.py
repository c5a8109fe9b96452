"""Finds the sentences of a message that are its author's own prose, and no code, log or paste."""

import re

from total_recall.core import limits
from total_recall.core.text.sentences import join_wrapped, split_block, unfenced_lines

_STOPS = (". ", "\n", "。")

_MACHINE_LINE = re.compile(
    r"""
    \s*+(?:
        [>|\#{}<] | \$\s | @\S++(?:$|\ @) | @@
      | // | /\* | --\s | \+\+\+
      | [-=_*]{3,}\s*$ | \d+[:→|]
      | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d:\d\d | \[?\d\d:\d\d:\d\d | \w{3}\ +\d+\ \d\d:\d\d:\d\d
      | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAILED|FAIL|PASSED|PASS)\b
      | Traceback\ \( | File\ " | at\ \S+(?:\ \(|\(|:\d) | Caused\ by: | npm\ (?:ERR|WARN|error)
      | E\ {2} | [\w.]*(?:Error|Exception|Warning)(?::|$) | (?:error|warning|fatal|panic)[:\[]
      | [\w./-]++:\d+[:\s] | (?:bash|sh|zsh): | "[^"]{1,60}": | diff\ --git
      | (?:def|class|function|func|fn)\ \w+\s?[(:{] | (?:const|let|var)\ \w+\s?[=:]
      | import\ [\w.]+(?:\ as\ \w+)?$ | import\ .{1,200}\ from\ ['"] | from\ [\w.]+\ import
      | (?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|FROM|WHERE)[ ]
      | [\w.\[\]]++(?:\ [-+:]?=\ |=\S++$)
      | (?:git|npm|pnpm|yarn|pip|docker|kubectl|cargo|uv)\ (?:[\w./=-]++\ ?){1,2}$
      | [\w.]++\([^\s)]*+(?:\)$|[,\ ]) | (?:return|raise|await)\ \S+$
    )
    """,
    re.VERBOSE,
)
# Most messages are like this, and need none of the work below.
_ONE_PLAIN_LINE = re.compile(r"(?=[A-Za-z])(?:[\w,.!?'’:/()%$&-]{1,40}+ ?){1,28}+")
_INDENTED_CODE = re.compile(r"(?: {4}|\t)\s*+(?![-*+•] |\d+[.)] )")
_INLINE_CODE = re.compile(r"`[^`]{1,300}`")
_BLOB = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200}")
_SYMBOL = re.compile(r"[{}\[\]=<>|\\;_]")
# Hosts describe attachments in brackets, after the words that go with them.
_ATTACHMENT = re.compile(r"(?<=\s)(\[(?!redacted)[^\[\]]{1,300}\])$")
_TURN = re.compile(
    r"^\**(?:(?P<person>User|Human|Me|You)|Assistant|Agent|AI|Bot|Claude|ChatGPT)\**:",
    re.MULTILINE | re.IGNORECASE,
)


def prose_sentences(text: str) -> list[str]:
    if _ONE_PLAIN_LINE.fullmatch(text):
        return [] if _is_machine_line(text) else split_block(text)
    lines = list(unfenced_lines(text))
    if len(lines) > 1 or len(text) > 2 * limits.MESSAGE_EDGE_CHARACTERS:
        lines = _edges(_without_transcript("\n".join(lines))).splitlines()
    found = []
    for block in join_wrapped("" if _is_machine_line(line) else line for line in lines):
        for part in _ATTACHMENT.split(block) if block.endswith("]") else [block]:
            found.extend(split_block(" ".join(part.replace("**", "").split())))
    return [_shortened(sentence) for sentence in found if not _is_symbol_heavy(sentence)]


def _without_transcript(text: str) -> str:
    """Whoever speaks in a pasted conversation, it is not the author speaking now."""
    turns = list(_TURN.finditer(text))
    if len({bool(turn["person"]) for turn in turns}) < 2:
        return text
    start, last = turns[0].start(), turns[-1].start()
    # Where turns have paragraphs of their own, nothing shows where the last one ends.
    after = "" if "\n\n" in text[start:last] else text[last:].partition("\n\n")[2]
    return f"{text[:start]}\n{after}"


def _edges(text: str) -> str:
    if len(text) <= 2 * limits.MESSAGE_EDGE_CHARACTERS:
        return text
    head, tail = text[: limits.MESSAGE_EDGE_CHARACTERS], text[-limits.MESSAGE_EDGE_CHARACTERS :]
    # Half a sentence could have lost its "not", so cut at a stop where there is one.
    end = max(map(head.rfind, _STOPS)) + 1
    start = min((tail.find(stop) + 1 for stop in _STOPS if stop in tail[:-1]), default=0)
    return f"{head[:end]}\n\n{tail[start:] if start else '… ' + tail}"


def _is_machine_line(line: str) -> bool:
    return bool(
        _MACHINE_LINE.match(line)
        or _INDENTED_CODE.match(line)
        or line.rstrip().endswith(("{", "}", ");", "):", "(", "],"))
    )


def _is_symbol_heavy(sentence: str) -> bool:
    if len(sentence) > 200 and _BLOB.search(sentence):
        return True
    if not _SYMBOL.search(sentence):
        return False
    outside_code = _INLINE_CODE.sub("", sentence).replace("_", "")
    return len(_SYMBOL.findall(outside_code)) > 2 + len(outside_code) / 40


def _shortened(sentence: str) -> str:
    """Cut from the middle, since a correction comes at the end."""
    if len(sentence) <= limits.SENTENCE_CHARACTERS:
        return sentence
    half = limits.SENTENCE_CHARACTERS // 2
    head, tail = sentence[:half], sentence[-half:]
    return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"
