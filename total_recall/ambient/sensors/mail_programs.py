"""Reads mail through the gog and himalaya programs."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from total_recall.ambient.sensors.mail_text import (
    NO_SUBJECT,
    READ_HEADERS,
    Mail,
    own_words,
    parse_mail,
    sender_line,
    sent_at,
)
from total_recall.ambient.sensors.reading import (
    call_seconds,
    clean,
    gog_page,
    gog_variables,
    objects,
    run_for_json,
    strip_html,
)
from total_recall.ambient.sensors.sources import Source
from total_recall.core.outside.programs import ProgramFailed, run_program
from total_recall.core.text.display import digest
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

_BULK_LABELS = {"CATEGORY_PROMOTIONS", "CATEGORY_SOCIAL", "CATEGORY_FORUMS"}
_OLD_LISTING = ("list", "--output", "json")


def gog_pages(workspace: Workspace, source: Source, query: str, size: int) -> Iterator[list[Mail]]:
    """What matches a Gmail search, newest first."""
    variables = gog_variables(workspace, workspace.settings.connectors.gmail)
    # In brackets, a search that begins with a minus is not taken for an option.
    search = f"({query})" if query.startswith("-") else query
    arguments = ["gmail", "messages", "search", search, "--max", str(size), "--include-body"]
    more: list[str] = []
    while True:
        items, more = gog_page(source, [*arguments, *more], variables, "messages")
        yield [_from_gog(item, workspace.now()) for item in items]
        if not more:
            return


def gog_text(workspace: Workspace, source: Source, id: str) -> str:
    variables = gog_variables(workspace, workspace.settings.connectors.gmail)
    return _plain(run_program(["gog", "gmail", "get", id], variables, seconds=call_seconds(source)))


class Himalaya:
    """Version 2 renamed most of what we use."""

    def __init__(self, workspace: Workspace, source: Source) -> None:
        self._workspace, self._source = workspace, source
        version = re.search(r"\bv?(\d+)\.\d+", self._run(["himalaya", "--version"]))
        self._is_old = not version or int(version[1]) < 2

    def pages(self, query: list[str], size: int) -> Iterator[list[Mail]]:
        """Envelopes, newest first. They have no text yet."""
        listing = ("search" if query else "list", "--json")
        command = self._command("envelope", *(_OLD_LISTING if self._is_old else listing))
        for page in itertools.count(1):
            paged = [*command, "--page-size", str(size), "--page", str(page), *query]
            try:
                answer = run_for_json(self._source, paged, self._workspace.variables)
            except ProgramFailed as error:
                if page > 1 and "out of bound" in str(error):  # the page before was just full
                    return
                raise
            items = objects(answer, "envelopes", "himalaya")
            yield [_from_himalaya(item, self._workspace.now()) for item in items]
            if len(items) < size:
                return

    def read(self, id: str) -> Mail:
        # Without --preview, the old one marks the mail as read.
        old = ["--preview", *(word for name in READ_HEADERS for word in ("--header", name))]
        command = self._command("message", "read", *(old if self._is_old else ["--raw"]))
        mail = parse_mail(id, self._run([*command, id]).encode(), self._workspace.now())
        return replace(mail, text=_plain(mail.text))

    def _command(self, *words: str) -> list[str]:
        ionos = self._workspace.settings.connectors.ionos
        folder = "--folder" if self._is_old else "--mailbox"
        return ["himalaya", *words, "--account", ionos.account, folder, ionos.folder]

    def _run(self, command: list[str]) -> str:
        return run_program(command, self._workspace.variables, seconds=call_seconds(self._source))


def _plain(body: str) -> str:
    is_html = any(tag in body.lower() for tag in ("<html", "</div>", "</p>", "<br"))
    return own_words(strip_html(body) if is_html else body)


def _from_gog(item: Record, now: datetime) -> Mail:
    labels = set(strings(item.get("labels")))
    mail = Mail(
        id=clean(item.get("id")),
        identity=clean(item.get("id"))[:40],
        sender=sender_line(item.get("from")),
        subject=clean(item.get("subject")) or NO_SUBJECT,
        date=sent_at(item.get("internalDateIso")) or sent_at(item.get("date")) or now,
        text=_plain(str(item.get("body") or "")),
    )
    if "SPAM" in labels:
        return replace(mail, kind="spam")
    if labels & _BULK_LABELS:
        return replace(mail, kind="bulk")
    return replace(mail, kind="automated") if "CATEGORY_UPDATES" in labels else mail


def _from_himalaya(item: Record, now: datetime) -> Mail:
    sender = item.get("from")
    sender = next(iter(sender), "") if isinstance(sender, list) else sender
    if isinstance(sender, dict):
        sender = f"{sender.get('name') or ''} <{sender.get('email') or sender.get('addr')}>"
    return Mail(
        id=clean(item.get("id")),
        identity=digest(str(sender), str(item.get("subject")), str(item.get("date"))),
        sender=sender_line(sender),
        subject=clean(item.get("subject")) or NO_SUBJECT,
        date=sent_at(item.get("date")) or now,
    )
