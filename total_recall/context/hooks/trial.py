"""`doctor`'s event. It takes a session's path, but is no session and takes no interrupt."""

from total_recall.agents.hook_input import Event
from total_recall.context.hooks.prepared import Prepared
from total_recall.context.hooks.session import Session
from total_recall.context.hooks.tasks import TaskQueue
from total_recall.context.hooks.telling import Telling
from total_recall.core.errors import Failure
from total_recall.core.workspace.projects import GLOBAL

# In this order, with the helper's work between them.
STEPS = ("start the helper", "read what it prepared")
PASSED = "The trial passed."


def answer_trial(root: str, event: Event) -> str:
    if event.text("step") == STEPS[0]:
        TaskQueue(root, is_trial=True).send(prepare=GLOBAL, host="", folder="")
        return PASSED
    prepared = Prepared(root, event.context_key)
    if not prepared.brief:
        raise Failure("the helper has prepared no memory")
    telling = Telling(event, prepared, Session(root))
    telling.add_context()
    telling.finish()
    return PASSED
