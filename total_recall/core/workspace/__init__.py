"""The folder that holds a user's memory, and the one way to change it."""
