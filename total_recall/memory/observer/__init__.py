"""Archives what is new in the transcripts, and makes notes of it."""
