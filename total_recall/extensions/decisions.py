"""Typed decisions: a model picks one of the given answers, and a node records it."""

import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import count_tokens, one_line, shorten
from total_recall.core.text.redact import redact, storable
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.llm.tasks import ModelDown, OverBudget, UnusableReply
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import Node

Kind = Literal["yes-no", "choice", "score"]

_RANGE = r"(-?\d{1,9}) *(?:\.\.|-|–|to) *(-?\d{1,9})"


@dataclass(frozen=True)
class Question:
    text: str
    kind: Kind
    # Those of a score run from the lowest to the highest.
    answers: tuple[str, ...]
    fallback: str
    threshold: float
    # What is judged. Nobody knows who wrote it, so it counts as outside text.
    subject: str = ""

    def answer_like(self, written: object) -> str | None:
        """The answer that a model or a person meant, in the spelling that was given."""
        if isinstance(written, float) and written.is_integer():
            written = int(written)
        word = one_line(str(written)).casefold()
        if self.kind == "yes-no":
            word = {"true": "yes", "false": "no"}.get(word, word)
        return next((answer for answer in self.answers if answer.casefold() == word), None)


def pose(
    text: str,
    choices: Sequence[str],
    scale: str | None,
    fallback: str,
    threshold: float,
    subject: str,
) -> Question:
    if (length := len(text) + len(subject)) > limits.DECISION_CHARACTERS:
        raise BadUsage(
            f"the question and its input have {length:,} characters and the limit is "
            f"{limits.DECISION_CHARACTERS:,}; give only the part that matters"
        )
    text, subject = one_line(storable(text)), storable(subject).strip()
    if not text:
        raise BadUsage("the question is empty, or all of it is <private>")
    if not 0 <= threshold <= 1:
        raise BadUsage(f"--threshold is {threshold:g}; use a number from 0 to 1, such as 0.7")
    if not 0 < len(fallback := one_line(fallback)) <= limits.ANSWER_CHARACTERS:
        raise BadUsage(f"--fallback needs 1 to {limits.ANSWER_CHARACTERS} characters")
    return Question(text, *_answers(choices, scale), fallback, threshold, subject)


def _answers(choices: Sequence[str], scale: str | None) -> tuple[Kind, tuple[str, ...]]:
    if choices and scale is not None:
        raise BadUsage("give either --choice or --scale; with neither, the answer is yes or no")
    if choices:
        return "choice", _checked("--choice", choices)
    if scale is None:
        return "yes-no", ("yes", "no")
    if ends := re.fullmatch(_RANGE, scale.strip()):
        steps = range(int(ends[1]), int(ends[2]) + 1)[: limits.DECISION_ANSWERS + 1]
        return "score", _checked("--scale", list(map(str, steps)))
    return "score", _checked("--scale", scale.split(","))


def _checked(option: str, written: Sequence[str]) -> tuple[str, ...]:
    answers = tuple(map(one_line, written))
    if not 2 <= len(answers) <= limits.DECISION_ANSWERS:
        example = "1..5 or low,medium,high" if option == "--scale" else "--choice bug --choice idea"
        raise BadUsage(f"{option} needs 2 to {limits.DECISION_ANSWERS} answers, as in {example}")
    if not all(0 < len(answer) <= limits.ANSWER_CHARACTERS for answer in answers):
        raise BadUsage(f"each answer of {option} needs 1 to {limits.ANSWER_CHARACTERS} characters")
    if len({answer.casefold() for answer in answers}) < len(answers):
        raise BadUsage(f"{option} has the same answer twice")
    return answers


class Decision(NamedTuple):
    answer: str
    # What the model said, if it gave a usable reply.
    model_answer: str | None = None
    confidence: float | None = None
    reason: str | None = None
    model: str | None = None
    # If the answer is the fallback: why, for a program and for a person.
    fallback_code: str | None = None
    fallback_cause: str = ""


def _judge(workspace: Workspace, question: Question) -> Decision:
    def fall_back(code: str, cause: str) -> Decision:
        answer = question.answer_like(question.fallback) or question.fallback
        return said._replace(answer=answer, fallback_code=code, fallback_cause=cause)

    model, said = Model(workspace, "decide"), Decision("")
    if not model:
        return fall_back("no_model", "no model is set (models.decide or models.default)")
    material = _material(question)
    prompt = make_prompt(workspace, "decide", material, external=bool(question.subject))
    try:
        # A decision on part of the input would look just as sure as one on all of it.
        if count_tokens(material) > model.room(make_prompt(workspace, "decide")):
            return fall_back("too_long", "the input does not fit the model or today's cap")
        answer, confidence, reason = model.ask(prompt, "decisions", partial(_check, question))
    except (ModelDown, OverBudget, UnusableReply) as error:
        return fall_back(error.code, str(error))
    said = Decision(answer, answer, confidence, reason, model.name)
    if confidence < question.threshold:
        doubt = f"the model said {answer} with confidence {confidence:g}, below the threshold"
        return fall_back("low_confidence", f"{doubt} of {question.threshold:g}")
    return said


def _material(question: Question) -> str:
    """As JSON, so that the input cannot pass for the question."""
    answers = "answers_from_lowest_to_highest" if question.kind == "score" else "answers"
    parts: Record = {"question": question.text, answers: question.answers}
    if question.subject:
        parts["input"] = question.subject
    return json.dumps(parts, ensure_ascii=False, indent=1)


def _check(question: Question, reply: Record) -> tuple[str, float, str]:
    """The answer, the confidence and the reason."""
    if len(reply["decisions"]) != 1:
        raise UnusableReply("the reply does not hold exactly one decision")
    (said,) = reply["decisions"]
    if (answer := question.answer_like(said.get("answer"))) is None:
        raise UnusableReply("the reply names none of the answers")
    # Never clamped: 85 out of 100 and 2 out of 5 would both become certainty.
    if not 0 <= (confidence := number(said.get("confidence"), -math.inf, math.inf, -1)) <= 1:
        raise UnusableReply("the reply gives no confidence from 0 to 1")
    return answer, confidence, shorten(one_line(redact(str(said.get("reason") or ""))), 500)


def decide(workspace: Workspace, question: Question, project: str) -> Report:
    decision = _judge(workspace, question)
    node = _record(workspace, question, decision, project)
    if decision.fallback_code:
        workspace.warn(f"the answer is the fallback, because {decision.fallback_cause}")
    data = {"id": node.id, **_facts(question, decision), "reason": decision.reason}
    return Report(decision.answer, data)


def _record(workspace: Workspace, question: Question, decision: Decision, project: str) -> Node:
    id = f"decision-{workspace.now():%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
    node = Node(
        id=id,
        title=f"{shorten(question.text, 100)} {decision.answer}",
        body=_account(id, question, decision),
        origin="external" if question.subject else "agent",
        category="decisions",
        tags=("decide",),
        project=project,
        importance=1,
        confidence=0 if decision.confidence is None else decision.confidence,
        front_matter={"source": {"type": "decide"}, "x_decision": _facts(question, decision)},
    )
    left_out = replace(question, subject="(Left out: it holds words that were rejected.)")
    with changing_vault(workspace) as vault:
        for body in (node.body, _account(id, left_out, decision)):
            outcome = vault.admit(replace(node, body=body))
            if outcome.action == "added":
                return outcome.node
    raise Failure(
        "the decision cannot be recorded, so it is not given: its question holds words that you "
        "rejected with `forget --reject`"
    )


def _facts(question: Question, decision: Decision) -> Record:
    is_ranked = question.kind == "score" and decision.answer in question.answers
    return {
        "kind": question.kind,
        "answer": decision.answer,
        "rank": question.answers.index(decision.answer) + 1 if is_ranked else None,
        "answers": list(question.answers),
        "threshold": question.threshold,
        "fallback": bool(decision.fallback_code),
        "fallback_reason": decision.fallback_code,
        "model": decision.model,
        "model_answer": decision.model_answer,
        "confidence": decision.confidence,
    }


def _account(id: str, question: Question, decision: Decision) -> str:
    """With its id, so that the same decision, made twice, is two records."""
    if decision.fallback_code:
        how = f"This is the fallback, because {decision.fallback_cause}"
    else:
        how = f"{decision.model} was {decision.confidence:.0%} sure"
    paragraphs = [
        f"{shorten(question.text, 100)} {decision.answer}",
        f"{how} ({id}).",
        f"Question: {question.text}" if len(question.text) > 100 else "",
        f"The model's reason: {decision.reason}" if decision.reason else "",
        f"## Input\n\n{question.subject}" if question.subject else "",
    ]
    return "\n\n".join(filter(None, paragraphs))
