"""Creates, trusts and runs the user's own commands, as `total-recall NAME`."""
