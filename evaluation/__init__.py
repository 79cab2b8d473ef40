"""Metrics and reports, as functions over arrays and tables."""
