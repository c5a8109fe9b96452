"""Turns conversations into notes, and notes into lasting knowledge."""
