"""What hooks tell an agent inside its turn.

Python's own start is the yardstick here, so these modules do without pathlib, typing and
dataclasses. They read what `context.cache` wrote, and leave slow work to a helper process.

    key      where an agent works: a project, a host and a folder
    brief    the prepared file with all that may be told for one key
    head     the prepared file with the settings, and with what makes the briefs stale
    task     a file that asks the helper to capture a transcript or to prepare a brief
    mark     a checksum of a line that a session was told, or a flag of that session
"""
