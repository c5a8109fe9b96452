"""Keeps working memory small and current, and proposes what should last."""
