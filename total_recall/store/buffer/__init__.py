"""The preconscious buffer: the few things that an agent should have in mind now."""
