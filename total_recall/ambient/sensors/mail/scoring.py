"""Rates mail by its sender's earlier ratings, else by a model, else by rules."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from total_recall.ambient.sensors.mail.message import Mail
from total_recall.ambient.sensors.mail.rules import is_time_critical, is_vip, score_by_rules
from total_recall.ambient.sensors.mail.senders import SenderCache
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.http import Deadline, Job
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Edit
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.errors import UnusableReply
from total_recall.llm.prompts import make_prompt
from total_recall.llm.routes import warn_if_withheld

_VIP_FLOOR, _URGENT_FLOOR = 0.8, 0.9
# The rest of the time is for falling back on the rules.
_SHARE_OF_TIME = 0.8


class Rated(NamedTuple):
    mail: Mail
    score: float
    vip: bool
    urgent: bool


class Ratings(NamedTuple):
    rated: list[Rated]
    problems: list[str]
    edits: list[tuple[Path, Edit]]


def rate(workspace: Workspace, mails: Sequence[Mail], deadline: Deadline) -> Ratings:
    senders = workspace.settings.connectors.high_importance_senders
    model = Model(workspace, "scoring")
    if mails and not model:
        warn_if_withheld(workspace, "scoring", "mail was rated by rules")
    cache = SenderCache(workspace)
    cached: dict[Mail, float] = {}
    asked: dict[Mail, float] = {}
    problems: list[str] = []
    if model:
        for mail in mails:
            if not is_vip(mail, senders) and (verdict := cache.verdict(mail.address)) is not None:
                cached[mail] = verdict
        undecided = [mail for mail in mails if mail not in cached]
        asked, problems = _ask_in_time(workspace, model, undecided, deadline)
    scores = cached | asked
    rated = []
    for mail in mails:
        vip = is_vip(mail, senders)
        urgent = vip and is_time_critical(mail, workspace.now())
        floor = _URGENT_FLOOR if urgent else _VIP_FLOOR if vip else 0
        rated.append(Rated(mail, max(floor, scores.get(mail, score_by_rules(mail))), vip, urgent))
    learned = [(mail.address, score) for mail, score in asked.items() if mail.address]
    return Ratings(rated, problems, [(cache.path, cache.learning(learned))] if learned else [])


def _ask_in_time(
    workspace: Workspace, model: Model, mails: list[Mail], deadline: Deadline
) -> tuple[dict[Mail, float], list[str]]:
    """A model that hangs must not hold mail back."""
    size = workspace.settings.connectors.scoring.batch_size
    scores: dict[Mail, float] = {}
    for start in range(0, len(mails), size):
        job = Job(partial(_ask, workspace, model, mails[start : start + size]))
        spare = deadline.seconds * (1 - _SHARE_OF_TIME)
        try:
            if not job.wait(deadline.left() - spare):
                raise Failure(f"{model.name} did not answer in time")
            scores |= job.result()
        except Failure as error:
            return scores, [f"mail was rated by rules, because the model failed: {error}"]
    return scores, []


def _ask(workspace: Workspace, model: Model, mails: list[Mail]) -> dict[Mail, float]:
    by_id = {f"m{position}": mail for position, mail in enumerate(mails, 1)}

    def check(reply: Record) -> dict[Mail, float]:
        scores = {
            by_id[id]: score
            for entry in reply["scores"]
            if (id := str(entry.get("msg_id"))) in by_id
            and (score := number(entry.get("score"), 0, 1, -1)) >= 0
        }
        if not scores:
            raise UnusableReply("the reply rates none of the mails")
        return scores

    material = "\n".join(_shown(id, mail) for id, mail in by_id.items())
    prompt = make_prompt(workspace, "mail-scoring", material, external=True)
    return model.ask(prompt, "scores", check)


def _shown(id: str, mail: Mail) -> str:
    fields = {"msg_id": id, "sender": mail.sender, "subject": mail.subject, "kind": mail.kind}
    return json.dumps(
        fields | {"body": mail.text[: limits.SCORED_MAIL_CHARACTERS]}, ensure_ascii=False
    )
