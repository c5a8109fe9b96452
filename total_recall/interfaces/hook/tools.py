"""Notes how the agent's commands went, and finds the lessons that apply to them."""

import os

from total_recall.agents.hooks import Event
from total_recall.context.hooks.prepared import Prepared
from total_recall.context.hooks.telling import Session
from total_recall.core import limits
from total_recall.core.workspace import files
from total_recall.store.lessons.signatures import WAITING, command_keys, error_key, error_line

_SHELLS = ("Bash", "Shell", "run_shell_command", "run_in_terminal")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "StrReplace", "replace", "write_file")


class Tool:
    def __init__(self, event: Event) -> None:
        self._event = event
        name = event.text("tool_name")
        self._command = event.text("tool_input", "command") if name in _SHELLS else ""
        paths = (event.text("tool_input", key) for key in ("file_path", "notebook_path", "path"))
        self._edited = next(filter(None, paths), "") if name in _EDITORS else ""
        self._output = (
            event.text("error")
            or event.text("error_message")
            or event.text("tool_response", "llmContent")
            or event.text("tool_response")
            or event.text("tool_result", "text_result_for_llm")
        )

    def lessons(self, prepared: Prepared) -> list[str]:
        """Before a command, those on its like. After it, those on the error that it met."""
        known = prepared.brief["lessons"] if self._command else []
        if not known or (self._event.moment == "after tool" and self._status() == 0):
            return []
        if self._event.moment == "after tool":
            error = error_key(error_line(self._output))
            return [one["line"] for one in known if one["error"] == error][: limits.OFFERED_LESSONS]
        if not any(one.get("program", "") in self._command for one in known):
            return []  # which spares parsing it
        command, family = command_keys(self._command)
        similar = [one for one in known if one["family"] == family]
        similar.sort(key=lambda one: one["command"] != command)
        return [one["line"] for one in similar[: limits.OFFERED_LESSONS]]

    def record(self, prepared: Prepared, session: Session) -> None:
        event, status = self._event, self._status()
        if status is None or not (self._command or (self._edited and not status)):
            return
        if event.host in prepared.head["lessons_off"] or prepared.excludes(
            event.folder, event.project
        ):
            return
        from total_recall.store.lessons.runs import Run, new_file_name

        call = event.text("tool_use_id") or os.urandom(8).hex()
        bare = Run.of(event.host, event.session, call, event.project, files.now())
        if self._edited:
            run: Run | None = bare.with_edit(self._edited, event.folder)
        else:
            # Reading the output takes time, and matters only while something is failing.
            matters = self._is_failing(session)
            run = bare.with_command(self._command, status, self._printed() if matters else "")
        if run:
            files.save(f"{prepared.head['state']}/{WAITING}/{new_file_name()}", run.to_record())

    def ends_a_failure(self, session: Session) -> bool:
        """Whether the command has now worked, after it failed in this session."""
        status = self._status()
        if status is None or not self._command or not self._is_failing(session):
            return False
        mark = f"failed@{command_keys(self._command)[0]}"
        had_failed = mark in session.marks
        may_be_masked = any(sign in self._command for sign in "|;")
        session.flag(mark, status != 0 or (had_failed and may_be_masked))
        return had_failed and status == 0

    def _is_failing(self, session: Session) -> bool:
        """Whether this command, or an earlier one, has failed and not worked since."""
        return bool(self._status()) or any(mark.startswith("failed@") for mark in session.marks)

    def _printed(self) -> str:
        streams = (self._event.text("tool_response", name) for name in ("stdout", "stderr"))
        return self._output or "\n".join(streams)

    def _status(self) -> int | None:
        """None if the event does not say, or the command did not run to its end."""
        event = self._event
        given = event.payload.get("tool_input")
        is_background = isinstance(given, dict) and (
            given.get("run_in_background") or given.get("is_background")
        )
        is_unfinished = event.payload.get("is_interrupt") or is_background
        return None if is_unfinished else event.exit_status(self._output)
