"""The nightly pass over working memory, and the proposals that it leaves for the user."""
