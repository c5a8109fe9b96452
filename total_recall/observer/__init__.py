"""Turns conversations into the archive, and the archive into observations."""
