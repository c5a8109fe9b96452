"""What is kept of a Markdown page: its front matter, sections and links.

Links are resolved when they are read, so no page depends on another.
"""

import json
import os
import re
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from total_recall.codebase.tree import Kind, Tree
from total_recall.codebase.walking import File, key
from total_recall.core import limits
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.front_matter import BadYaml, render, split
from total_recall.core.text.redact import storable, storable_values
from total_recall.core.text.sentences import without_sentences, written_sentences
from total_recall.core.text.terms import TERMS_TOKENIZER, index_terms
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.store.search.conditions import sql_text

_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,300})\]\]")
# `get` prints a page, and these would steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HEADING_CHARACTERS = 200

# The hashes of sentences, by the id of their page.
Forgotten = Mapping[str, set[str]]

_SAYING = ("title", "aliases", "description", "summary")
ENDINGS = (".md", ".markdown", ".mdx")

# `documents` are sections. With `terms`, they are what search/matching.py reads.
_TABLES = f"""
    CREATE TABLE pages (
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE, id, title, front_matter, body
    );
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY, file REFERENCES files ON DELETE CASCADE, level, heading, text
    );
    CREATE TABLE names (file REFERENCES files ON DELETE CASCADE, name, rank);
    CREATE TABLE links (file REFERENCES files ON DELETE CASCADE, kind, written, target);
    CREATE VIRTUAL TABLE terms USING fts5 (text, {TERMS_TOKENIZER});
    CREATE TRIGGER unindex AFTER DELETE ON documents
        BEGIN DELETE FROM terms WHERE rowid = old.number; END;
    CREATE INDEX pages_by_id ON pages (id);
    CREATE INDEX documents_by_file ON documents (file);
    CREATE INDEX names_by_file ON names (file);
    CREATE INDEX names_by_name ON names (name);
    CREATE INDEX links_by_file ON links (file);
    CREATE INDEX links_by_target ON links (target);
"""
PAGES = """
    SELECT id, body, front_matter, number, path, top, project, stamp, digest
    FROM pages JOIN files ON number = file
"""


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


def wiki_tree(workspace: Workspace) -> Tree:
    add = partial(_add, cache(partial(forgotten_sentences, workspace)))
    return Tree(workspace, Kind("wiki", _TABLES, 1, ENDINGS, limits.WIKI_PAGE_BYTES, add))


def forgotten_file(workspace: Workspace) -> Path:
    """A line for each sentence that the wiki's copy of a page leaves out: its id, and a hash."""
    return workspace.paths.state / "wiki-forgotten.txt"


def forgotten_sentences(workspace: Workspace) -> Forgotten:
    found = defaultdict(set)
    for line in read_text(forgotten_file(workspace)).splitlines():
        id, _, hash = line.partition(" ")
        found[id].add(hash)
    return found


def text_of(front_matter: Mapping[str, Any], body: str) -> str:
    """All that a page says."""
    said = (text for key in _SAYING for text in strings(front_matter.get(key)))
    return "\n\n".join([*said, body])


def forgotten_in(body: str, hashes: Container[str]) -> set[str]:
    return {sentence for sentence in written_sentences(body) if digest(sentence) in hashes}


def as_name(written: str) -> str:
    """As a wikilink finds it: whatever its case, ending, and kind of gap between words."""
    name = unicodedata.normalize("NFC", without_ending(written)).casefold()
    return " ".join(re.split(r"[\s_-]+", name)).strip()


def without_ending(path: str) -> str:
    stem, ending = os.path.splitext(path)
    return stem if ending.lower() in ENDINGS else path


def _add(
    forgotten: Callable[[], Forgotten], db: sqlite3.Connection, number: int, file: File, text: str
) -> None:
    page, id = parse(text), f"w-{digest(key(file.path))}"
    if id in forgotten():
        gone = forgotten_in(text_of(page.front_matter, page.body), forgotten()[id])
        said = {key: strings(page.front_matter[key]) for key in _SAYING if key in page.front_matter}
        rest = {key: [without_sentences(text, gone) for text in said[key]] for key in said}
        changes = {key: " ".join(rest[key]) for key in rest if rest[key] != said[key]}
        page = parse(without_sentences(page.body, gone))._replace(
            front_matter=page.front_matter | changes
        )
    path = without_ending(os.path.relpath(key(file.path), key(file.top)))
    titles = [
        *strings(page.front_matter.get("title")),
        *(section.heading for section in page.sections if section.level == 1),
    ]
    title = sql_text(shorten(one_line(next(filter(None, titles), os.path.basename(path))), 200))
    row = (number, id, title, json.dumps(page.front_matter), page.body)
    db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", row)

    aliases = list(map(sql_text, strings(page.front_matter.get("aliases"))))
    parts = path.split("/")
    names = [("/".join(parts[start:]), 0) for start in range(len(parts))]
    names += [(name, 1) for name in (title, *aliases)]
    db.executemany(
        "INSERT INTO names VALUES (?, ?, ?)", {(number, as_name(n), rank) for n, rank in names}
    )

    described = (page.front_matter.get(name) for name in ("tags", "description", "summary"))
    opening = " ".join([parts[-1], *aliases, *(text for one in described for text in strings(one))])
    for level, heading, body in page.sections:
        insert = "INSERT INTO documents (file, level, heading, text) VALUES (?, ?, ?, ?)"
        section = db.execute(insert, (number, level, heading, body)).lastrowid
        # A heading says more than a line of text, so it counts twice.
        terms = index_terms(sql_text(" ".join([title, opening, heading, heading, body])))
        db.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (section, " ".join(terms)))
        opening = ""

    for written, is_wikilink in page.links:
        kind, target = ("name", as_name(written)) if is_wikilink else _destination(file, written)
        if target:
            shown = written if kind == "address" else unquote(written)
            link = (number, kind, one_line(shown), target)
            db.execute("INSERT INTO links VALUES (?, ?, ?, ?)", link)


def _destination(file: File, href: str) -> tuple[str, str]:
    """No target for a link within the page."""
    if re.match(r"(?i)[a-z][a-z\d+.-]*:|//", href):
        return "address", href
    path = unquote(re.split("[#?]", href)[0])
    start = file.top if path.startswith("/") else os.path.dirname(file.path)
    return "path", path and without_ending(key(os.path.normpath(f"{start}/{path.lstrip('/')}")))


def merge_terms(db: sqlite3.Connection) -> None:
    """FTS5 only notes a deletion. Its terms go when its segments are merged."""
    db.execute("INSERT INTO terms (terms) VALUES ('optimize')")


def purge_wiki(workspace: Workspace) -> None:
    tree, forgotten = wiki_tree(workspace), forgotten_sentences(workspace)

    def store_again(db: sqlite3.Connection) -> None:
        for id, body, saved, *row in db.execute(PAGES).fetchall():
            if id in forgotten and forgotten_in(text_of(json.loads(saved), body), forgotten[id]):
                db.execute("DELETE FROM files WHERE number = ?", row[:1])
                db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, '')", row)
                tree.kind.add(db, row[0], File(*row[1:5]), render(json.loads(saved), body))
        merge_terms(db)

    if forgotten and tree.database.path.exists():
        tree.database.write(store_again)
