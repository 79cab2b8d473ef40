"""Models that put a head on frozen embeddings."""
