"""Mail through the programs that the shell version used: gog and himalaya."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from email import message_from_string

from total_recall.ambient.sensors.connector import Source
from total_recall.ambient.sensors.mail import message
from total_recall.ambient.sensors.mail.message import (
    NO_SUBJECT,
    Kind,
    Mail,
    own_words,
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
from total_recall.core.outside.programs import ProgramFailed, run_program
from total_recall.core.text.display import digest
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

_BULK_LABELS = {"CATEGORY_PROMOTIONS", "CATEGORY_SOCIAL", "CATEGORY_FORUMS", "SPAM"}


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


def himalaya_pages(
    workspace: Workspace, source: Source, query: list[str], size: int
) -> Iterator[list[Mail]]:
    """Envelopes, newest first. They have no text yet."""
    for page in itertools.count(1):
        command = _himalaya(workspace, "envelope", "list", "--output", "json")
        command += ["--page-size", str(size), "--page", str(page), *query]
        try:
            answer = run_for_json(source, command, workspace.variables)
        except ProgramFailed as error:
            if page > 1 and "out of bound" in str(error):  # the page before was just full
                return
            raise
        items = objects(answer, "envelopes", "himalaya")
        yield [_from_himalaya(item, workspace.now()) for item in items]
        if len(items) < size:
            return


def himalaya_text(workspace: Workspace, source: Source, id: str) -> tuple[str, Kind]:
    # Without --preview, himalaya marks the mail as read.
    command = _himalaya(workspace, "message", "read", "--preview")
    command += [word for name in ("From", *message.KIND_HEADERS) for word in ("--header", name)]
    output = run_program([*command, id], workspace.variables, seconds=call_seconds(source))
    parsed = message_from_string(output)
    return _plain(str(parsed.get_payload())), message.kind_of(parsed)


def _himalaya(workspace: Workspace, *words: str) -> list[str]:
    ionos = workspace.settings.connectors.ionos
    return ["himalaya", *words, "--account", ionos.account, "--folder", ionos.folder]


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
    if labels & _BULK_LABELS:
        return replace(mail, kind="bulk")
    return replace(mail, kind="automated") if "CATEGORY_UPDATES" in labels else mail


def _from_himalaya(item: Record, now: datetime) -> Mail:
    sender = item.get("from")
    if isinstance(sender, dict):
        sender = f"{sender.get('name') or ''} <{sender.get('addr')}>"
    return Mail(
        id=clean(item.get("id")),
        identity=digest(str(sender), str(item.get("subject")), str(item.get("date"))),
        sender=sender_line(sender),
        subject=clean(item.get("subject")) or NO_SUBJECT,
        date=sent_at(item.get("date")) or now,
    )
