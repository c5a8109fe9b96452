"""The transports of memory: an export, a git remote and a team's file."""
