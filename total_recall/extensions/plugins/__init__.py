"""Plugins: commands, connectors, nodes and skills, installed by a plan that the user approved."""
