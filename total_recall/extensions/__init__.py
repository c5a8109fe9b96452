"""Runs the user's own commands, plugins and decisions."""
