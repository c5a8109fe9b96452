"""Has the observer's model word how the latest sessions ended."""

import sqlite3
from datetime import timedelta
from functools import partial
from itertools import islice

from total_recall.core.text.display import one_line
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.llm.client import Model
from total_recall.llm.grounding import is_grounded
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.tasks import Task, UnusableReply
from total_recall.store.digests import Digest, digest_of, latest_sessions
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition

# A backfill words nothing, and an ending that is this short is told as it is.
_RECENT = timedelta(days=2)
_SESSIONS = 3
_LEAST_CHARACTERS = 700
_SENTENCES, _SENTENCE_CHARACTERS = 4, 300


def word_endings(workspace: Workspace) -> list[str]:
    """Returns what went wrong. The digest's own words serve meanwhile."""
    since = Condition("time > ?", [(workspace.now() - _RECENT).timestamp()])

    def latest(db: sqlite3.Connection) -> list[Digest | None]:
        return [digest_of(db, key) for key, _ in islice(latest_sessions(db, since), _SESSIONS)]

    model, task = (
        Model(workspace, "observer"),
        Task(workspace, None, "a session is told in its own words"),
    )
    for digest in filter(None, index.read(workspace, latest, quiet=True)):
        path, ending = digest.wording_file(workspace), digest.ending()
        is_long = sum(len(one.text) for one in digest.outcome) > _LEAST_CHARACTERS
        is_outside = any(one.origin == "external" for one in digest.asked)
        if is_long and not (is_outside or task.is_stopped or path.exists()):
            with task.attempt():
                prompt = make_prompt(workspace, "digest", ending, external=False)
                plan = Plan()
                plan.write(path, model.ask(prompt, "sentences", partial(_checked, ending)))
                workspace.commit(plan)
    return task.errors


def _checked(ending: str, reply: Reply) -> str:
    written = [one_line(str(one.get("text") or "")) for one in reply["sentences"][:_SENTENCES]]
    kept = [one for one in written if len(one) <= _SENTENCE_CHARACTERS and is_grounded(one, ending)]
    reply.held(len(kept), of=len(written))
    if not any(kept):
        raise UnusableReply("none of its sentences rests on the session")
    return " ".join(kept)
