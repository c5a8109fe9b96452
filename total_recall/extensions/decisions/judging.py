"""Asks the model, and falls back unless it is sure enough."""

import json
from functools import partial
from typing import NamedTuple

from total_recall.core.text.display import count_tokens, one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.extensions.decisions.question import Question
from total_recall.llm.client import Model
from total_recall.llm.errors import ModelDown, OverBudget, UnusableReply
from total_recall.llm.prompts import make_prompt


class Opinion(NamedTuple):
    answer: str
    confidence: float
    reason: str
    model: str


class Decision(NamedTuple):
    answer: str
    opinion: Opinion | None = None
    # If the answer is the fallback: why, for a program and for a person.
    fallback_code: str = ""
    fallback_cause: str = ""


def judge(workspace: Workspace, question: Question) -> Decision:
    fall_back = partial(Decision, question.answer_like(question.fallback) or question.fallback)
    model = Model(workspace, "decide")
    if not model:
        return fall_back(None, "no_model", "no model is set (models.decide or models.default)")
    material = _material(question)
    prompt = make_prompt(workspace, "decide", material, external=bool(question.subject))
    try:
        # A decision on part of the input would look just as sure as one on all of it.
        if count_tokens(material) > model.room(make_prompt(workspace, "decide")):
            return fall_back(None, "too_long", "the input does not fit the model or today's cap")
        opinion = model.ask(prompt, "decisions", partial(_check, question))
    except (ModelDown, OverBudget, UnusableReply) as error:
        return fall_back(None, error.code, str(error))
    opinion = opinion._replace(model=model.name)
    if opinion.confidence < question.threshold:
        doubt = (
            f"the model said {opinion.answer} with confidence {opinion.confidence:g}, "
            f"below the threshold of {question.threshold:g}"
        )
        return fall_back(opinion, "low_confidence", doubt)
    return Decision(opinion.answer, opinion)


def _material(question: Question) -> str:
    """As JSON, so that the input cannot pass for the question."""
    answers = "answers_from_lowest_to_highest" if question.kind == "score" else "answers"
    parts: Record = {"question": question.text, answers: question.answers}
    if question.subject:
        parts["input"] = question.subject
    return json.dumps(parts, ensure_ascii=False, indent=1)


def _check(question: Question, reply: Record) -> Opinion:
    if len(reply["decisions"]) != 1:
        raise UnusableReply("the reply does not hold exactly one decision")
    (said,) = reply["decisions"]
    answer, confidence = question.answer_like(said.get("answer")), _share(said.get("confidence"))
    if answer is None:
        raise UnusableReply("the reply names none of the answers")
    if confidence is None:
        raise UnusableReply("the reply gives no confidence from 0 to 1")
    reason = shorten(one_line(redact(str(said.get("reason") or ""))), 500)
    return Opinion(answer, confidence, reason, "")


def _share(written: object) -> float | None:
    """Never clamped: 85 out of 100 and 2 out of 5 would both become certainty."""
    try:
        share = float(str(written))
    except ValueError:
        return None
    return share if 0 <= share <= 1 else None
