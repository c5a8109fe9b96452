"""Searches and reads an account's mail, whichever way the account is reached."""

import re
from typing import Literal

from total_recall.ambient.sensors.connector import Source
from total_recall.ambient.sensors.mail import programs
from total_recall.ambient.sensors.mail.imap import open_folder
from total_recall.ambient.sensors.mail.message import Mail
from total_recall.ambient.sensors.sources import mailboxes
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.outside.programs import find_program
from total_recall.core.settings.ambient import Mailbox
from total_recall.core.workspace.home import Workspace

Route = Literal["imap", "gog", "himalaya"]

_PROGRAMS: dict[str, Route] = {"gmail": "gog", "ionos": "himalaya"}


def account_of(workspace: Workspace, source: Source) -> tuple[Mailbox, Route]:
    mailbox = mailboxes(workspace.settings.connectors)[source.name]
    if mailbox.password or source.name not in _PROGRAMS:
        return mailbox, "imap"
    program = _PROGRAMS[source.name]
    if not find_program(program, workspace.variables):
        raise BadSetting(
            f"set connectors.{source.name}.password to read it over IMAP, or install {program}"
        )
    return mailbox, program


def search_mail(workspace: Workspace, source: Source, words: str, limit: int = 5) -> list[Mail]:
    """The newest mail that holds all the words, newest first."""
    mailbox, route = account_of(workspace, source)
    if route == "gog":
        return next(programs.gog_pages(workspace, source, words, limit))
    if route == "himalaya":
        terms = (f"(subject {word} or body {word})" for word in re.findall(r"\w[\w@.-]*", words))
        return next(programs.himalaya_pages(workspace, source, " and ".join(terms).split(), limit))
    criteria = [part for word in re.findall(r"\w[\w@.-]*", words) for part in ("TEXT", word)]
    with open_folder(workspace, source, mailbox) as folder:
        return folder.fetch(folder.uids("ALL", *criteria)[-limit:])[::-1]


def read_mail(workspace: Workspace, source: Source, id: str) -> str:
    """The text of the mail that has this `Mail.id`, which events call `msg_id`."""
    mailbox, route = account_of(workspace, source)
    if not re.fullmatch(r"[1-9]\d{0,9}" if route == "imap" else r"\w[\w.:-]*", id, re.ASCII):
        raise Failure(f"{id!r} is not the id of a mail in {source.name}")
    if route == "gog":
        return programs.gog_text(workspace, source, id)
    if route == "himalaya":
        return programs.himalaya_text(workspace, source, id)[0]
    with open_folder(workspace, source, mailbox) as folder:
        found = folder.fetch([int(id)])
    if not found:
        raise Failure(f"{source.name} has no mail with the id {id}")
    return found[0].text
