"""A program that the user described under models.agents."""

import json

from total_recall.core.settings.sections import AgentSettings
from total_recall.core.text.values import at
from total_recall.llm.programs.agent import Agent, Complaint, Launch, Question, document_in
from total_recall.llm.prompts import Completion


def declared_agent(name: str, settings: AgentSettings) -> Agent:
    def read(output: str) -> Completion:
        if not settings.answer:
            return Completion(output, "", 0, 0, None)
        answer = at(document_in(output), *settings.answer.split("."))
        if answer is None:
            raise Complaint(
                f'it printed no JSON with "{settings.answer}"; check models.agents.{name}.answer'
            )
        return Completion(answer if isinstance(answer, str) else json.dumps(answer), "", 0, 0, None)

    return Agent(_launch, read, log_in="log in with the program itself")


def _launch(question: Question) -> Launch:
    return Launch([], f"{question.prompt.instructions}\n\n{question.prompt.material}")
