"""Keeps each decision as a node, with all that went into it."""

import os
from dataclasses import replace

from total_recall.core.errors import Failure
from total_recall.core.text.display import shorten
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.extensions.decisions.judging import Decision, judge
from total_recall.extensions.decisions.question import Question
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import Node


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
