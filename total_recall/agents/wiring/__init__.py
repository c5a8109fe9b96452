"""Wires agents in and out, by small edits to settings files that are not ours."""
