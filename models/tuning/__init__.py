"""Searching for the settings of a model."""
