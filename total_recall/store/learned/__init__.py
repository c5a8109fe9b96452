"""Facts that the ambient stages have learned."""
