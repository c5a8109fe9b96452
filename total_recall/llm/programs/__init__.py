"""Agent programs that serve as models, on the login that the user already has."""

# Each has a module here. True if its requests were seen to offer no tool; tests/e2e checks that.
TOOLS_ARE_OFF = {"claude": True, "codex": False, "gemini": True}
