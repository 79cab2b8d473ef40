"""Items and what is done to them: decoding, caches, curation, splits and the store."""
