"""Takes a Markdown file apart: front matter, sections and links."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.front_matter import BadYaml, split
from total_recall.core.text.redact import storable, storable_values

_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,300})\]\]")
# `get` prints a page, and these would steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HEADING_CHARACTERS = 200


class Section(NamedTuple):
    # 0 for what stands before the first heading.
    level: int
    heading: str
    text: str


class Link(NamedTuple):
    target: str
    is_wikilink: bool


class Parsed(NamedTuple):
    front_matter: dict[str, Any]
    body: str
    sections: list[Section]
    links: list[Link]


def parse(text: str) -> Parsed:
    """Without secrets and private spans. Broken front matter counts as part of the body."""
    text = storable(_CONTROLS.sub("", text.replace("\r", "\n")))
    try:
        document = split(text)
        front_matter, body = storable_values(document.values()), document.body
    except BadYaml:
        front_matter, body = {}, text
    tokens = _markdown().parse(body)
    sections = list(_sections(tokens, body.split("\n")))
    sections = sections or [Section(0, "", "")]  # it can still be found by its name
    return Parsed(front_matter, body.strip(), sections, list(dict.fromkeys(_links(tokens))))


def _sections(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[Section]:
    headings = [
        (int(opening.tag[1]), _plain(inline), opening.map[0], opening.map[1])
        for opening, inline in pairwise(tokens)
        if opening.type == "heading_open" and opening.level == 0 and opening.map
    ]
    bounds = [(0, "", 0, 0), *headings, (0, "", len(lines), 0)]
    for (level, heading, _, start), (_, _, end, _) in pairwise(bounds):
        text = "\n".join(lines[start:end]).strip()
        if text or heading:
            yield Section(level, heading, text)


def _plain(inline: Token) -> str:
    parts = (
        child.content or " " * child.type.endswith("break")
        for child in inline.children or ()
        if child.type != "html_inline"
    )
    return shorten(one_line("".join(parts)), _HEADING_CHARACTERS)


def _links(tokens: Sequence[Token]) -> Iterator[Link]:
    for child in (child for token in tokens for child in token.children or ()):
        if child.type == "link_open":
            yield Link(str(child.attrs["href"]), is_wikilink=False)
        elif child.type == "wikilink":
            yield Link(re.split(r"\\?\||#", child.content)[0].strip(), is_wikilink=True)


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = _WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or state.src.startswith("(", found.end()):  # [[1]](page.md) is an ordinary link
        return False
    if not silent:
        state.push("wikilink", "", 0).content = found[1]
    state.pos = found.end()
    return True


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark")
    markdown.inline.ruler.before("link", "wikilink", _wikilink)
    return markdown
