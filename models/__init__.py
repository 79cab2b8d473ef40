"""Embeddings, the adapter contract, the built-in models and training over a split."""
