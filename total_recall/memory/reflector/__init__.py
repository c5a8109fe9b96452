"""Consolidates working memory by operations on ids."""
