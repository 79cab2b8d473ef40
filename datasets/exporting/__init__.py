"""Writing items out for other programs."""
