"""Settings of the MCP server."""

from total_recall.settings.schema import Section, setting


class Mcp(Section):
    """The tools that agents are offered. Each one costs tokens in every request."""

    advanced_tools: bool = setting(
        False, "Adds codegraph_*, wiki_*, knowledge_* and skill_*", variable="TDAI_ENABLE_ADVANCED"
    )
