"""The one way into the vault, and what happens when two nodes contradict each other."""
