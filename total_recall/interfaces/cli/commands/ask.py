import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import FOLDER, Purpose, command
from total_recall.ops.ask import EVIDENCE_LIMIT, answer
from total_recall.store.search.document import Filters
from total_recall.store.search.finder import search


@command("ask", Purpose.RECALL, free_text=True)
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@click.option(
    "--project", metavar="DIR", type=FOLDER, default=".", help="Default: the current folder."
)
@click.option("--all-projects", is_flag=True, help="Not only this project and global memory.")
def main(workspace: Workspace, words: tuple[str, ...], project: str, all_projects: bool) -> Report:
    """Have a model answer a question from memory, with citations."""
    question, mode = " ".join(words), workspace.settings.recall.mode
    filters = Filters(project=None if all_projects else workspace.project_at(project))
    evidence = search(workspace, question, filters, limit=EVIDENCE_LIMIT, mode=mode)
    return answer(workspace, question, evidence)
