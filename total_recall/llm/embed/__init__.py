"""Embedding models, local or at a provider, and the reranker."""
