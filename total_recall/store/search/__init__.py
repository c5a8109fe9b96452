"""The index over everything that is remembered, and recall from it."""
