"""What each tool takes. The descriptions are what an agent reads."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.text.redact import storable
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Report
from total_recall.ops.caller import Caller, trust_state
from total_recall.ops.capture import CaptureType
from total_recall.store.document import Mode
from total_recall.store.vault.admission import Outcome
from total_recall.store.vault.node import Node, Scope, gloss

_FATES = {"superseded": "It replaces", "draft": "It sets aside", "active": "It conflicts with"}


def _as_stored(name: str) -> str:
    """Two names that were redacted alike would share a scope."""
    if one_line(storable(name)) != name:
        raise ValueError("use a plain name on one line, which looks like no secret")
    return name


Text = Annotated[str, Field(max_length=limits.NODE_CHARACTERS)]
Words = Annotated[Text, Field(min_length=1)]
Texts = Annotated[list[Text], Field(max_length=50)]
Id = Annotated[str, Field(min_length=1, max_length=300)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_as_stored)]
Reason = Annotated[str, Field(max_length=500)]
Home = Annotated[Literal["project", "global"], Field(description="global: for every project.")]
Range = Annotated[
    Literal["project", "global", "all"],
    Field(description="project: this one and global memory. all: every project."),
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise BadUsage("\n".join(map(cls._explain, error.errors()[:10]))) from None

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Models often send null for an argument that they leave out."""
        if not isinstance(given, dict):
            return given
        return {
            name: value
            for name, value in given.items()
            if value is not None or name not in cls.model_fields
        }

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> str:
        name = ".".join(map(str, error["loc"]))
        if error["type"] == "missing":
            return f"{name} is required"
        if error["type"] == "model_type":
            return f"{name}: Input should be an object"
        if error["type"] != "extra_forbidden":
            return f"{name}: {error['msg'].removeprefix('Value error, ')}"
        known = cls.model_fields if len(error["loc"]) == 1 else ()
        hint = suggestion(name, known) or "; see the tool's schema"
        return f"{name} is no argument of this tool{hint}"


class Scoped(Arguments):
    team_id: Name = ""
    agent_id: Name = ""
    user_id: Name = ""
    task_id: Name = ""

    @property
    def scope(self) -> Scope:
        return Scope(team=self.team_id, agent=self.agent_id, user=self.user_id, task=self.task_id)


class Recall(Scoped):
    query: Words = Field(description="A question or a few words.")
    file: bool = Field(default=False, description="The query is a path: what changed it, and why.")
    mode: Mode | None = None
    limit: int = Field(default=10, ge=1, le=50)
    session_key: Range = "project"


class SearchFilters(Scoped):
    type: CaptureType | None = None
    tags: Texts = Field(default=[], description="A result has all of them.")


class Search(Recall):
    filters: SearchFilters = Field(default_factory=SearchFilters)

    @property
    def scope(self) -> Scope:
        pairs = zip(self.filters.scope, super().scope, strict=True)
        return Scope(*(inner or outer for inner, outer in pairs))


class Sessions(Arguments):
    id: Annotated[str, Field(max_length=300)] = Field(default="", description="Show this one.")
    branch: Name = ""
    since: Name = Field(default="", description='A day, or words like "last week".')
    limit: int = Field(default=10, ge=1, le=50)
    session_key: Range = "project"


class Why(Scoped):
    id: Id
    turns: int = Field(default=1, ge=0, le=10, description="On each side of a message.")


class Turn(Arguments):
    role: Literal["user", "assistant"]
    content: Text


class Capture(Scoped):
    content: Text = Field(default="", description="One to three sentences that stand alone.")
    type: CaptureType | None = Field(
        default=None, description="An atom is one fact, and ends with [source: ID]."
    )
    tags: Texts = []
    messages: list[Turn] = Field(
        default=[], max_length=200, description="A conversation, in place of content."
    )
    verified: bool = Field(default=False, description="You checked it. Kept as your claim.")
    supersedes: str = Field(default="", max_length=300, description="The id that this replaces.")
    override_rejection: bool = Field(default=False, description="An agent rejected it by mistake.")
    session_key: Home = "project"


class Handoff(Scoped):
    task: Words
    status: Text = Field(default="", description="Such as in_progress or blocked.")
    progress: Text = ""
    decisions: Texts = []
    files: Texts = []
    next_steps: Texts = []


class Adr(Scoped):
    title: Words
    context: Text = Field(default="", description="What made a choice necessary.")
    decision: Words
    alternatives: Texts = Field(default=[], description="Each with why it lost.")
    consequences: Text = ""
    tags: Texts = []
    session_key: Home = "project"


class Update(Scoped):
    id: Id
    content: Words | None = None
    tags: Texts | None = None
    type: CaptureType | None = None
    verified: bool | None = None


class Resolve(Scoped):
    winner: Id
    loser: Id
    reason: Reason = ""


class Consolidate(Scoped):
    threshold: float = Field(default=0.75, ge=0.5, le=1, description="The share of common words.")
    confirm: bool = False
    session_key: Range = "project"


class Forget(Scoped):
    id: Id
    confirm: bool = False
    reject: bool = Field(
        default=False, description="It is wrong: keep agents from storing it again."
    )
    reason: Reason = Field(default="", description="Shown to an agent that tries.")


def told(outcome: Outcome, verb: str = "Stored") -> Report:
    verb = "Already known as" if outcome.action == "merged" else verb
    node, rivals = outcome.node, outcome.rivals
    lines = [f"{verb} {node.id} [{trust_state(node)}]"]
    lines += [f"{_FATES[rival.status]} {rival.id}: {gloss(rival, 200)}" for rival in rivals]
    if any(rival.is_approved for rival in rivals):
        lines.append(_for_the_user(node))
    elif any(side.status == "draft" for side in (node, *rivals)):
        lines.append("Call `resolve` with the winner and the loser.")
    data = {"id": node.id, "status": node.status, "rivals": [rival.id for rival in rivals]}
    return Report("\n".join(lines), data)


def _for_the_user(node: Node) -> str:
    if node.status == "draft":
        command = f"total-recall resolve --supersede {node.id}"
        return f"The user's version stands until they run `{command}`."
    return "The user's version stands. They can change it with `total-recall remember`."


class Tool(NamedTuple):
    run: Callable[[Caller, Any], Report]
    takes: type[Arguments]
    effect: Literal["reads", "adds", "destroys"]
    description: str
