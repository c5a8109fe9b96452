"""Typed decisions: a model picks one of the given answers, and a node records it."""

import json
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


def decide(workspace: Workspace, question: Question, project: str) -> Report:
    decision = judge(workspace, question)
    node = _record(workspace, question, decision, project)
    if decision.fallback_code:
        workspace.warn(f"the answer is the fallback, because {decision.fallback_cause}")
    reason = decision.opinion.reason if decision.opinion else None
    return Report(decision.answer, {"id": node.id, **_facts(question, decision), "reason": reason})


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
        confidence=decision.opinion.confidence if decision.opinion else 0,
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
    opinion = decision.opinion
    is_ranked = question.kind == "score" and decision.answer in question.answers
    return {
        "kind": question.kind,
        "answer": decision.answer,
        "rank": question.answers.index(decision.answer) + 1 if is_ranked else None,
        "answers": list(question.answers),
        "threshold": question.threshold,
        "fallback": bool(decision.fallback_code),
        "fallback_reason": decision.fallback_code or None,
        "model": opinion.model if opinion else None,
        "model_answer": opinion.answer if opinion else None,
        "confidence": opinion.confidence if opinion else None,
    }


def _account(id: str, question: Question, decision: Decision) -> str:
    """With its id, so that the same decision, made twice, is two records."""
    opinion = decision.opinion
    if opinion and not decision.fallback_code:
        how = f"{opinion.model} was {opinion.confidence:.0%} sure"
    else:
        how = f"This is the fallback, because {decision.fallback_cause}"
    paragraphs = [
        f"{shorten(question.text, 100)} {decision.answer}",
        f"{how} ({id}).",
        f"Question: {question.text}" if len(question.text) > 100 else "",
        f"The model's reason: {opinion.reason}" if opinion and opinion.reason else "",
        f"## Input\n\n{question.subject}" if question.subject else "",
    ]
    return "\n\n".join(filter(None, paragraphs))
