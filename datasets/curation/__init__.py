"""Findings about a set of images, as functions over arrays and tables."""
