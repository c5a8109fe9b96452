"""Memory for other programs: the tools, and the MCP server that offers them."""
