"""What the tools share: how one is declared, its arguments, and its reply about a new node."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.text.redact import storable
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Report
from total_recall.ops.caller import Caller, trust_state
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
Id = Annotated[str, Field(min_length=1, max_length=300)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_as_stored)]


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


Run = Callable[[Caller, Any], Report]
Effect = Literal["reads", "adds", "destroys"]


class Tool(NamedTuple):
    run: Run
    takes: type[Arguments]
    effect: Effect
    description: str


class Tools(dict[str, Tool]):
    def add(self, name: str, effect: Effect) -> Callable[[Run], Run]:
        """The tool takes the type of the function's `given`, and an agent reads its docstring."""

        def register(run: Run) -> Run:
            self[name] = Tool(run, get_type_hints(run)["given"], effect, run.__doc__ or "")
            return run

        return register
