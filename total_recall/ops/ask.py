"""Has a model answer from recalled evidence, and keeps only what that evidence supports."""

from functools import partial
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.origin import Origin, lowest
from total_recall.core.text.display import as_outside, clip_tokens, count_tokens, counted, one_line
from total_recall.core.text.redact import redact
from total_recall.core.text.terms import query_terms
from total_recall.core.text.values import strings, take_batch
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.grounding import is_grounded
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.routes import warn_if_withheld
from total_recall.ops.recall import Recaller
from total_recall.store.document import Filters, Hit
from total_recall.store.search.display import heading, quoted, show_hits, snippet

_SHOWN_WITHOUT_MODEL = 5


class _Claim(NamedTuple):
    text: str
    origin: Origin
    sources: list[str]


def ask(workspace: Workspace, question: str, project: str | None) -> Report:
    evidence = Recaller(workspace).recall(
        question, Filters(project=project), limits.EVIDENCE_RESULTS
    )
    model = Model(workspace, "ask")
    if not evidence:
        return _report("I do not know: nothing in memory bears on that.", model, [], [])
    shown = [hit for hit in evidence if model.takes_external or hit.document.origin != "external"]
    if len(shown) < len(evidence):
        warn_if_withheld(workspace, "ask", "`recall` shows what the answer leaves out")
    if not (model and shown):
        evidence = evidence[:_SHOWN_WITHOUT_MODEL]
        text = (
            "All that bears on it is outside text. This is the evidence:"
            if model
            else "No model is set to answer (models.ask or models.default). This is the evidence:"
        )
        return _report(f"{text}\n\n{show_hits(workspace, evidence)}", model, [], evidence)
    claims = _claims(workspace, model, question, shown)
    if not claims:
        return _report("I do not know: what memory holds does not answer that.", model, [], [])
    by_id = {hit.document.id: hit for hit in evidence}
    cited = list(dict.fromkeys(id for claim in claims for id in claim.sources))
    sentences = [
        f"{_shown(claim)} " + "".join(f"[{cited.index(id) + 1}]" for id in claim.sources)
        for claim in claims
    ]
    sources = [f"[{n}] {show_hits(workspace, [by_id[id]])}" for n, id in enumerate(cited, 1)]
    text = "\n".join([*sentences, "", *sources])
    return _report(text, model, claims, [by_id[id] for id in cited])


def _claims(workspace: Workspace, model: Model, question: str, evidence: list[Hit]) -> list[_Claim]:
    room = model.room(make_prompt(workspace, "ask"))
    question = clip_tokens(one_line(question), room // 4)
    room -= count_tokens(question)
    width, terms = min(limits.EXCERPT_CHARACTERS, room // 2), query_terms(question)
    texts = (quoted(hit.document, snippet(hit.document.text, terms, width)[0]) for hit in evidence)
    shown = [
        (hit, f"{heading(workspace, hit.document)}\n{text}")
        for hit, text in zip(evidence, texts, strict=True)
    ]
    batch = take_batch(shown, lambda one: count_tokens(one[1]) + 2, room)
    excerpts = {str(label): one for label, one in enumerate(batch, 1)}
    lines = [f"[{label}] {excerpt}" for label, (_, excerpt) in excerpts.items()]
    material = "\n\n".join([*lines, f"Question: {question}"])
    external = any(hit.document.origin == "external" for hit, _ in excerpts.values())
    prompt = make_prompt(workspace, "ask", material, external=external)
    return model.ask(prompt, "claims", partial(_check, workspace, excerpts))


def _check(
    workspace: Workspace, excerpts: dict[str, tuple[Hit, str]], reply: Reply
) -> list[_Claim]:
    claims = [claim for item in reply["claims"] if (claim := _claim(item, excerpts))]
    reply.held(len(claims), of=len(reply["claims"]))
    if dropped := len(reply["claims"]) - len(claims):
        workspace.warn(f"dropped {counted(dropped, 'sentence')} that the evidence does not support")
    return claims


def _claim(item: Record, excerpts: dict[str, tuple[Hit, str]]) -> _Claim | None:
    text = item.get("text")
    labels = dict.fromkeys(label.strip("[]") for label in strings(item.get("sources")))
    if not isinstance(text, str) or not labels or not labels.keys() <= excerpts.keys():
        return None
    if not is_grounded(
        text, "\n\n".join(excerpts[label][1].replace("\n", "\n\n") for label in labels)
    ):
        return None
    sources = [excerpts[label][0].document for label in labels]
    origin = lowest(source.origin for source in sources)
    return _Claim(one_line(redact(text)), origin, [source.id for source in sources])


def _shown(claim: _Claim) -> str:
    return as_outside(claim.text) if claim.origin == "external" else claim.text


def _report(text: str, model: Model, claims: list[_Claim], evidence: list[Hit]) -> Report:
    data = {
        "answer": " ".join(map(_shown, claims)) or None,
        "claims": [claim._asdict() for claim in claims],
        "evidence": [hit.to_record() for hit in evidence],
        "model": model.name if model else None,
    }
    return Report(text, data)
