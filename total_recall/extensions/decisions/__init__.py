"""Typed decisions: a model picks one of the given answers, and a node records it."""
