"""Where each file of a workspace is."""

import os
import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path

from total_recall.core.settings.root import Paths


class Layout:
    def __init__(self, root: Path, paths: Paths, variables: Mapping[str, str], today: date) -> None:
        self._variables = variables
        self._names = {"today": today.isoformat(), "workspace": str(root)}
        self.base = root
        self.base = self.resolve(paths.workspace)
        self._names["workspace"] = str(self.base)
        # The shell version's memory loop knew only this variable.
        moved = variables.get("MEMORY_DIR")
        self.memory = self.resolve(moved or paths.memory_dir)
        self._names["memory_dir"] = str(self.memory)
        self.instructions = self.base / "INSTRUCTIONS.md"
        self.observations = self.resolve(
            "{memory_dir}/observations.md" if moved else paths.observations_file
        )
        self.vault = self.resolve(paths.vault)
        self.buffer = self.resolve(paths.preconscious_buffer)
        self.bus = self.resolve(paths.events_bus)
        self.sensor_state = self.resolve(paths.sensor_state_dir)
        self.rumination = self.resolve(paths.rumination_dir)
        self.follow_ups = self.resolve(paths.followups_file)
        self.logs = self.resolve(paths.logs_dir)
        self.health = self.resolve(paths.health_data_dir)
        self.dotenv = self.resolve(paths.env_file)
        self.favorites = self.memory / "favorites.md"
        self.sessions = self.memory / "sessions"
        self.archive = self.memory / "archive"
        # Cursors, queues and locks. Unlike `derived`, this cannot be rebuilt.
        self.state = self.memory / "state"
        self.derived = self.memory / "derived"
        # What `sync` has deleted, as exports.
        self.trash = self.memory / "trash"
        # Working memory as we last saw it, by which a note that has vanished is known.
        self.seen_notes = self.state / "seen-notes.txt"
        self.checkouts = self.state / "checkouts.json"
        self.moves = self.state / "moves.jsonl"
        self.clock = self.state / "clock.json"
        self.format = self.state / "format"
        # What hooks read, and a file that changes whenever that is outdated.
        self.briefs = self.derived / "hooks"
        self.briefs_changed = self.derived / "hooks.changed"
        self.persona = self.memory / "persona.md"
        # Markdown, so that `undo` takes a night's keys back together with its lines.
        self.persona_keys = self.state / "persona-keys.md"
        self.proposals = self.memory / "dream-staging"
        self.rejected_proposals = self.state / "rejected-proposals.txt"
        # The ids of the notes whose summary was forgotten.
        self.summarised = self.state / "summarised.txt"
        self.conflicts = self.memory / "inbox" / "conflicts"
        self.tombstones = self.memory / "tombstones.jsonl"
        self.erasures = self.state / "erasures.jsonl"
        self.forgotten = self.state / "forgotten.txt"
        # Where events go that are pruned from the bus while something cites them.
        self.cited = self.bus.with_name("cited.jsonl")
        self.agenda = self.state / "agenda.json"
        self.reminders = self.rumination / "reminders.jsonl"
        self.drafts = self.rumination / "drafts"
        self.topics = self.memory / "research-agenda.jsonl"

    def daily_note(self, day: date) -> Path:
        return self.memory / f"{day}.md"

    def archived_notes(self, day: date) -> Path:
        return self.archive / "observations" / f"{day}.md"

    def chunks(self, day: date) -> Path:
        return self.archive / "chunks" / f"{day}.md"

    def dream_log(self, day: date) -> Path:
        return self.memory / "dream-logs" / f"{day}.md"

    def lock(self, name: str) -> Path:
        return self.state / "locks" / f"{name}.lock"

    def database(self, name: str) -> Path:
        return self.derived / f"{name}.sqlite"

    def resolve(self, written: str) -> Path:
        """A path as the settings write it. Braces that name nothing are ordinary characters."""
        if "$" in written:
            written = re.sub(
                r"\$(\w+)", lambda match: self._variables.get(match[1], match[0]), written
            )
        for name, value in self._names.items():
            written = written.replace(f"{{{name}}}", value)
        return Path(os.path.normpath(self.base / os.path.expanduser(written)))

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.base) if path.is_relative_to(self.base) else path)
