"""Turns a request into an operation and prints the result: CLI, hook, MCP, web and Python."""
