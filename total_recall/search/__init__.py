"""The index over everything that is remembered, and recall from it.

Other parts use `finder.search`, `index.refresh`, `lookup.documents`, `embedder.load_embedder` and
`upkeep.purge`.
"""
