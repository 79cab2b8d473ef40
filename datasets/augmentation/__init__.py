"""Random edits of training images."""
