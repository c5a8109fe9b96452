"""Working memory: the notes of observations.md and their archive."""
