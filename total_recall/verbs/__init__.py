"""The user's own commands: scripts that run as `total-recall NAME`."""
