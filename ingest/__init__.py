"""Readers that turn a source into listed, checked images."""
